#include "runtime/schedule/report.hpp"

#include <llvm/Support/FormatVariadic.h>

#include <cstdio>
#include <map>
#include <set>

#include "runtime/base/clock.hpp"
#include "runtime/base/guest.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/trace.hpp"
#include "runtime/schedule/last_decision.hpp"

namespace lambdajit {
namespace {

constinit std::atomic<std::uint64_t> reported = 0;

struct Totals {
  std::int64_t calls = 0;
  std::int64_t time = 0;
  std::string reason;  // Of the latest call.
};

struct Journal {
  // By site, lambda, device and code.
  std::map<std::array<std::string, 4>, Totals> rows;
  std::set<std::string> warned;
  unsigned generation = 0;
};

Journal& journal() {
  static Journal instance;
  if (std::exchange(instance.generation, fork_generation()) != fork_generation()) instance.rows.clear();
  return instance;
}

const char* policy_name(lambdajit_policy policy) {
  return std::array{"none", "seq", "unseq", "par", "par_unseq"}[policy];
}

void print(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

// After the program's own destructors, whose calls count too.
[[gnu::destructor]] void print_summary() {
  const std::scoped_lock lock(runtime_mutex());
  std::vector<std::pair<std::array<std::string, 4>, Totals>> rows(journal().rows.begin(),
                                                                  journal().rows.end());
  if (rows.empty()) return;
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.time; });
  print(llvm::formatv("lambdajit: {0,9} {1,11}  {2,-6} {3,-5} {4}\n", "calls", "time (ms)", "device", "code",
                      "site: reason"));
  for (const auto& [key, totals] : rows) {
    const auto& [site, lambda, device, code] = key;
    const std::string place = lambda.empty() || lambda == site ? site : site + " (lambda at " + lambda + ")";
    print(llvm::formatv("lambdajit: {0,9} {1,11:F3}  {2,-6} {3,-5} {4}: {5}\n", totals.calls,
                        double(totals.time) / millisecond, device, code, place, totals.reason));
  }
}

}  // namespace

Outcome in_order(std::string why, std::int64_t start) {
  return {.why = {Explanation::obstacle, std::move(why)}, .start = start};
}

const char* name_of(device where) {
  return std::array{"auto", "serial", "cpu", "cuda"}[static_cast<std::size_t>(where)];
}

std::string site_of(const lambdajit_call& call) { return call.file + (":" + std::to_string(call.line)); }

std::uint64_t calls_reported() { return reported.load(std::memory_order_relaxed); }

void report(const Settings& settings, const lambdajit_call& call, const Outcome& outcome) {
  const Uncancellable uncancellable;  // A region reports outside any call.
  if (call.part_of !=
      nullptr) {  // The whole is reported as a part that failed its proof, or else as the furthest-reaching.
    Outcome& leading = *static_cast<Outcome*>(call.part_of);
    if (leading.why.empty() || std::tie(outcome.is_dependent, outcome.device, outcome.code) >
                                   std::tie(leading.is_dependent, leading.device, leading.code)) {
      leading = {outcome.device,    outcome.code,         outcome.why, leading.start,       outcome.threads,
                 leading.footprint, leading.instructions, 0,           outcome.is_dependent};
    }
    leading.footprint += outcome.footprint;
    leading.instructions += outcome.instructions;
    return;
  }
  const std::int64_t time = now() - outcome.start;
  reported.fetch_add(1, std::memory_order_relaxed);
  const std::string site = site_of(call);
  const std::string lambda = call.kernel->lambda != nullptr ? call.kernel->lambda : site;
  const char* device = name_of(outcome.device);
  const char* code = std::array{"aot", "built", "jit"}[outcome.code];
  const std::string reason = outcome.why.reason();

  if (settings.trace != nullptr) {
    settings.trace->add("call", site, outcome.start,
                        llvm::json::Object{{"site", Trace::text(site)},
                                           {"lambda", Trace::text(lambda)},
                                           {"n", call.elements},
                                           {"device", device},
                                           {"code", code},
                                           {"policy", policy_name(call.policy)},
                                           {"threads", outcome.threads},
                                           {"footprint", outcome.footprint},
                                           {"instructions", outcome.instructions},
                                           {"own_time", outcome.own_time / microsecond},
                                           {"reason", Trace::text(reason)},
                                           {"details", Trace::text(outcome.why.details())}});
  }
  // First, so that a log handler can ask for it.
  if (settings.record) {
    remember({site, lambda, call.elements, outcome.device, outcome.threads, outcome.code == Code::jit,
              std::chrono::nanoseconds(time), reason, outcome.code == Code::built, outcome.why.details()});
  }
  if (settings.log == log_mode::calls) {
    log(log_level::info, llvm::formatv("{0}: n={1} {2} {3} {4:F3} ms: {5}", site, call.elements, device, code,
                                       double(time) / millisecond, reason));
  }

  const bool misplaced = settings.forces_device() && outcome.device != settings.device && call.steps != 0;
  if (!misplaced && settings.log != log_mode::summary) return;
  std::unique_lock lock(runtime_mutex());
  if (settings.log == log_mode::summary) {
    Totals& totals = journal().rows[{site, lambda, device, code}];
    totals = {totals.calls + 1, totals.time + time, reason};
  }
  if (misplaced && journal().warned.insert(site).second) {
    lock.unlock();
    log(log_level::warning,
        llvm::formatv("{0}: ran on {1}, not {2}: {3}", site, device, name_of(settings.device), reason));
  }
}

}  // namespace lambdajit
