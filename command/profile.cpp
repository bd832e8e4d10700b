#include "profile.hpp"

#include <algorithm>
#include <cmath>

#include "trace_reader.hpp"

namespace lambdajit::command {
namespace {

// A file's name could otherwise send commands to the terminal.
std::string text_of(const llvm::json::Object& arguments, llvm::StringRef name) {
  std::string text = arguments.getString(name).value_or("").str();
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

Calls& add_call(Profile& profile, const llvm::json::Object& arguments, double start, double time,
                double copied, bool is_warm) {
  std::string place = text_of(arguments, "site");
  if (const std::string lambda = text_of(arguments, "lambda"); !lambda.empty() && lambda != place) {
    place += " (lambda at " + lambda + ")";
  }
  Site& site = profile.sites[place];
  site.call = text_of(arguments, "site");
  site.place = place;
  site.time += time;
  profile.time += time;
  site.timeline.add(start, time);

  const std::pair kind(text_of(arguments, "device"), text_of(arguments, "code"));
  Calls& calls = site.kinds[kind];
  std::tie(calls.device, calls.code) = kind;
  ++calls.count;
  calls.time += time;
  calls.copied += copied;
  calls.reason = text_of(arguments, "reason");
  calls.details = text_of(arguments, "details");
  calls.policy = text_of(arguments, "policy");
  calls.threads = int(arguments.getInteger("threads").value_or(1));
  calls.leads_others = false;
  const bool is_own = calls.device == "serial" && calls.code == "aot";
  if (const double own_time = is_own ? time : arguments.getNumber("own_time").value_or(0); own_time > 0) {
    site.compared_time += time;
    site.own_time += own_time;
  }
  if (!is_warm) return calls;
  ++calls.warm;
  const double footprint = arguments.getNumber("footprint").value_or(0);
  if (time > 0 && footprint / time > calls.bytes_per_microsecond) {
    calls.footprint = footprint;
    calls.instructions = arguments.getNumber("instructions").value_or(0);
    calls.bytes_per_microsecond = footprint / time;
  }
  return calls;
}

llvm::Error check_numbers(const llvm::json::Object& object, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const llvm::json::Value* value = object.get(name);
    if (value == nullptr) continue;
    if (const double number = value->getAsNumber().value_or(-1); number < 0 || !std::isfinite(number))
      return llvm::createStringError("\"" + llvm::Twine(name) + "\" is not a number from 0 up");
  }
  return llvm::Error::success();
}

}  // namespace

const Calls& Site::longest() const {
  return std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.time; })->second;
}

llvm::Error Profile::add_trace(const std::string& path) {
  // An event is written when it ends, so a call comes after its copies.
  struct Thread {
    double copied = 0;
    Calls* latest = nullptr;
    double latest_start = 0;
  };
  std::map<std::int64_t, Thread> threads;
  std::map<std::string, double> compiled_until;
  return read_events(path, [&](const llvm::json::Object& event) -> llvm::Error {
    const llvm::json::Object* arguments = event.getObject("args");
    if (arguments == nullptr) return llvm::Error::success();
    if (llvm::Error error = check_numbers(event, {"ts", "dur"})) return error;
    if (llvm::Error error = check_numbers(*arguments, {"footprint", "instructions", "own_time", "bytes"}))
      return error;
    const llvm::StringRef category = event.getString("cat").value_or("");
    const double time = event.getNumber("dur").value_or(0);
    const double start = event.getNumber("ts").value_or(0);
    Thread& thread = threads[event.getInteger("tid").value_or(0)];
    if (category == "call") {
      ++calls;
      // Each call of a fused pass has the start and the time of the whole.
      if (start != 0 && start == std::exchange(thread.latest_start, start)) {
        thread.latest->leads_others = true;
        return llvm::Error::success();
      }
      thread.latest = &add_call(*this, *arguments, start, time, std::exchange(thread.copied, 0),
                                start >= compiled_until[text_of(*arguments, "site")]);
    } else if (category == "copy") {
      thread.copied += arguments->getNumber("bytes").value_or(0);
    } else if (category == "compile") {
      for (Compiling* sum : {&compiling, &compiling_by_call[text_of(*arguments, "site")]}) {
        ++sum->count;
        sum->time += time;
      }
      compiling.timeline.add(start, time);
      compiled_until[text_of(*arguments, "site")] = start + time;
    }
    return llvm::Error::success();
  });
}

std::vector<const Site*> Profile::costliest(std::size_t most) const {
  std::vector<const Site*> found;
  for (const auto& [place, site] : sites) found.push_back(&site);
  std::ranges::sort(found, std::greater(), &Site::time);
  found.resize(std::min(found.size(), most));
  return found;
}

}  // namespace lambdajit::command
