#include "runtime/verify/findings.hpp"

#include <set>

#include "runtime/base/log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/trace.hpp"
#include "runtime/schedule/report.hpp"

namespace lambdajit::verify {
namespace {

constexpr const char* names[] = {"agrees", "differs", "dependent", "not verified"};
constexpr const char* headings[] = {"", "the results differ", "the elements depend on each other",
                                    "not verified"};

constinit std::atomic<std::int64_t> counts[std::size(names)] = {};

// A program that is right would otherwise give no sign of having been checked.
[[gnu::destructor]] void print_counts() {
  const long long failed = counts[Finding::differs] + counts[Finding::dependent];
  const long long agreed = counts[Finding::agrees];
  const long long left = counts[Finding::not_verified];
  if (agreed + failed + left == 0) return;
  std::fprintf(stderr, "lambdajit: calls verified: %lld right, %lld wrong; not verified: %lld\n", agreed,
               failed, left);
}

bool is_new(const std::string& place, Finding::Kind kind) {
  const std::scoped_lock lock(runtime_mutex());
  static std::set<std::pair<std::string, Finding::Kind>> told;
  return told.insert({place, kind}).second;
}

}  // namespace

void publish(const Finding& finding, const lambdajit_call& call, const Settings& settings,
             std::int64_t start) {
  ++counts[finding.kind];
  const std::string site = site_of(call);
  if (settings.trace != nullptr) {
    settings.trace->add("verify", names[finding.kind], start,
                        llvm::json::Object{{"site", Trace::text(site)},
                                           {"verdict", names[finding.kind]},
                                           {"reason", Trace::text(finding.text)}});
  }
  const char* lambda = call.kernel->lambda;
  const std::string place = lambda == nullptr || lambda == site ? site : site + " (lambda at " + lambda + ")";
  if (finding.kind == Finding::agrees || !is_new(place, finding.kind)) return;
  log(finding.kind == Finding::not_verified ? log_level::info : log_level::warning,
      place + ": " + headings[finding.kind] + ": " + finding.text);
}

}  // namespace lambdajit::verify
