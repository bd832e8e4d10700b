#include <llvm/Support/FormatVariadic.h>

#include <algorithm>

#include "advice.hpp"
#include "commands.hpp"

namespace lambdajit::command {
namespace {

std::string counted(std::int64_t count, const char* noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

void show_site(const Site& site, double total_time) {
  llvm::outs() << llvm::formatv(
      "\n{0:F3} ms ({1:P0})  {2}\n", site.time / 1000, total_time > 0 ? site.time / total_time : 0,
      site.place + (site.longest().leads_others ? ", and the calls fused with it" : ""));
  for (const auto& [kind, calls] : site.kinds) {
    const std::string threads = calls.device == "cpu" ? " with " + counted(calls.threads, "thread") : "";
    llvm::outs() << llvm::formatv("  ran:       {0}{1}, {2} code: {3}, {4:F3} ms\n", calls.device, threads,
                                  calls.code == "jit"     ? "JIT"
                                  : calls.code == "built" ? "built"
                                                          : "ahead-of-time",
                                  counted(calls.count, "call"), calls.time / 1000);
  }
  const Advice advice = advise(site.longest());
  llvm::outs() << "  because:   " << site.longest().reason << "\n  bound by:  " << advice.bound
               << "\n  to gain:   " << advice.remedy << "\n";
}

}  // namespace

llvm::Error show_report(llvm::ArrayRef<std::string> traces, std::size_t most_sites) {
  Profile profile;
  for (const std::string& path : traces) {
    if (llvm::Error error = profile.add_trace(path)) return error;
  }
  std::vector<const Site*> sites;
  double total_time = 0;
  for (const auto& [place, site] : profile.sites) {
    sites.push_back(&site);
    total_time += site.time;
  }
  std::ranges::sort(sites, std::greater(), &Site::time);
  llvm::outs() << llvm::formatv("{0} at {1} took {2:F3} ms, and {3} {4:F3} ms.\n",
                                counted(profile.calls, "call"), counted(std::ssize(sites), "site"),
                                total_time / 1000, counted(profile.compilations, "compilation"),
                                profile.compile_time / 1000);
  sites.resize(std::min(sites.size(), most_sites));
  for (const Site* site : sites) show_site(*site, total_time);
  return llvm::Error::success();
}

}  // namespace lambdajit::command
