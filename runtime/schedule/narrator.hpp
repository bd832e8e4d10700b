// Puts what the legs of one call have done into words, and reports it.
#pragma once

#include "runtime/schedule/report.hpp"
#include "runtime/schedule/tune/trial.hpp"

namespace lambdajit {

class Narrator {
 public:
  explicit Narrator(const Call& call) : call_(call), outcome_{.start = now()} {}

  // A call is reported as its last leg, unless that only timed a rival.
  void describe(const Plan& plan, const tune::Schedule& schedule);
  // `estimate` is the code that the plan had before the tuner chose.
  void count(const Plan& plan, Code::Kind estimate, bool is_rival, const Progress& progress,
             std::int64_t steps);
  void report(device where, std::int64_t remedied_steps);

 private:
  void add_aside(std::string sentence) { outcome_.why.add(Explanation::aside, std::move(sentence)); }

  const Call& call_;
  Outcome outcome_;
  std::uint64_t reported_before_ = calls_reported();
  std::int64_t early_steps_ = 0;  // Before there was JIT code.
  std::int64_t dependent_steps_ = 0;
  std::int64_t gpu_steps_ = 0;
  bool was_tiled_ = false, was_proven_ = false;
};

}  // namespace lambdajit
