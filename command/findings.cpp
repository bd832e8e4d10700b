#include "findings.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include "advice.hpp"

namespace lambdajit::command {
namespace {

std::string counted(std::int64_t count, const char* noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

std::string milliseconds(double microseconds) { return llvm::formatv("{0:F3} ms", microseconds / 1000); }

std::string how_they_ran(const Calls& calls) {
  return llvm::formatv("{0}{1}, {2} code: {3}, {4}", calls.device,
                       calls.device == "cpu" ? " with " + counted(calls.threads, "thread") : "",
                       calls.code == "jit"     ? "JIT"
                       : calls.code == "built" ? "built"
                                               : "ahead-of-time",
                       counted(calls.count, "call"), milliseconds(calls.time));
}

std::string speed_up(const Site& site) {
  // A few early calls would not speak for the rest.
  if (site.compared_time <= site.time / 10)
    return "not measured, as the program's own code was not timed beside it";
  return llvm::formatv("{0:F2}x over the program's own code on one thread{1}",
                       site.own_time / site.compared_time,
                       site.compared_time < 0.9 * site.time
                           ? llvm::formatv(", in {0:P0} of this time", site.compared_time / site.time).str()
                           : "");
}

}  // namespace

std::string headline(const Profile& profile) {
  return llvm::formatv("{0} at {1} took {2}, and {3} {4}.", counted(profile.calls, "call"),
                       counted(std::ssize(profile.sites), "site"), milliseconds(profile.time),
                       counted(profile.compiling.count, "compilation"), milliseconds(profile.compiling.time));
}

std::string heading(const Profile& profile, const Site& site) {
  return llvm::formatv("{0} ({1:P0})  {2}{3}", milliseconds(site.time),
                       profile.time > 0 ? site.time / profile.time : 0, site.place,
                       site.longest().leads_others ? ", and the calls fused with it" : "");
}

std::vector<Finding> findings(const Profile& profile, const Site& site) {
  std::vector<Finding> found;
  for (const auto& [kind, calls] : site.kinds) found.push_back({"ran", how_they_ran(calls)});
  found.push_back({"speed-up", speed_up(site)});
  if (const auto entry = profile.compiling_by_call.find(site.call);
      entry != profile.compiling_by_call.end()) {
    found.push_back({"compiling", milliseconds(entry->second.time) + " in " +
                                      counted(entry->second.count, "compilation")});
  }
  found.push_back({"because", site.longest().reason});
  for (const llvm::StringRef detail : llvm::split(site.longest().details, "; "))
    found.push_back({"also", detail.str()});
  const Advice advice = advise(site.longest());
  found.insert(found.end(), {{"bound by", advice.bound}, {"to gain", advice.remedy}});
  std::erase_if(found, [](const Finding& finding) { return finding.text.empty(); });
  return found;
}

}  // namespace lambdajit::command
