#include "profile.hpp"

#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>

namespace lambdajit::command {
namespace {

// A file's name could otherwise send commands to the terminal.
std::string text_of(const llvm::json::Object& arguments, llvm::StringRef name) {
  std::string text = arguments.getString(name).value_or("").str();
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

Calls& add_call(Profile& profile, const llvm::json::Object& arguments, double time, double copied,
                bool is_warm) {
  std::string place = text_of(arguments, "site");
  if (const std::string lambda = text_of(arguments, "lambda"); !lambda.empty() && lambda != place) {
    place += " (lambda at " + lambda + ")";
  }
  Site& site = profile.sites[place];
  site.place = place;
  site.time += time;

  const std::pair kind(text_of(arguments, "device"), text_of(arguments, "code"));
  Calls& calls = site.kinds[kind];
  std::tie(calls.device, calls.code) = kind;
  ++calls.count;
  calls.time += time;
  calls.copied += copied;
  calls.reason = text_of(arguments, "reason");
  calls.policy = text_of(arguments, "policy");
  calls.threads = int(arguments.getInteger("threads").value_or(1));
  calls.leads_others = false;
  if (!is_warm) return calls;
  ++calls.warm;
  const double footprint = arguments.getNumber("footprint").value_or(0);
  if (time > 0 && footprint / time > calls.bytes_per_microsecond) {
    calls.footprint = footprint;
    calls.bytes_per_microsecond = footprint / time;
  }
  return calls;
}

}  // namespace

const Calls& Site::longest() const {
  return std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.time; })->second;
}

llvm::Error Profile::add_trace(const std::string& path) {
  const auto file = llvm::MemoryBuffer::getFileAsStream(path);
  if (!file) return llvm::createFileError(path, file.getError());
  llvm::Expected<llvm::json::Value> trace = llvm::json::parse((*file)->getBuffer());
  if (!trace) return llvm::createStringError(path + " is not JSON: " + llvm::toString(trace.takeError()));
  const llvm::json::Array* events =
      trace->getAsObject() != nullptr ? trace->getAsObject()->getArray("traceEvents") : nullptr;
  if (events == nullptr) return llvm::createStringError(path + " is not a trace: it has no \"traceEvents\"");

  // An event is written when it ends, so a call comes after its copies.
  struct Thread {
    double copied = 0;
    Calls* latest = nullptr;
    double latest_start = 0;
  };
  std::map<std::int64_t, Thread> threads;
  std::map<std::string, double> compiled_until;
  for (const llvm::json::Value& value : *events) {
    const llvm::json::Object* event = value.getAsObject();
    const llvm::json::Object* arguments = event != nullptr ? event->getObject("args") : nullptr;
    if (arguments == nullptr) continue;
    const llvm::StringRef category = event->getString("cat").value_or("");
    const double time = event->getNumber("dur").value_or(0);
    const double start = event->getNumber("ts").value_or(0);
    Thread& thread = threads[event->getInteger("tid").value_or(0)];
    if (category == "call") {
      ++calls;
      // Each call of a fused pass has the start and the time of the whole.
      if (start != 0 && start == std::exchange(thread.latest_start, start)) {
        thread.latest->leads_others = true;
        continue;
      }
      thread.latest = &add_call(*this, *arguments, time, std::exchange(thread.copied, 0),
                                start >= compiled_until[text_of(*arguments, "site")]);
    } else if (category == "copy") {
      thread.copied += arguments->getNumber("bytes").value_or(0);
    } else if (category == "compile") {
      ++compilations;
      compile_time += time;
      compiled_until[text_of(*arguments, "site")] = start + time;
    }
  }
  return llvm::Error::success();
}

}  // namespace lambdajit::command
