// The only place that chooses a device and a version of the code.
#pragma once

#include <optional>

#include "runtime/dispatch/decision.hpp"

namespace lambdajit {

// Below this much work, entering the runtime would be a noticeable part of a call.
inline constexpr double inline_time = 1500;

// Plans the steps of one call from `begin` on.
class Planner {
 public:
  Planner(const lambdajit_call& call, const Settings& settings, Kernel& kernel, std::int64_t begin);

  const Decision& decision() const { return decision_; }
  // For JIT code only.
  Evaluation& evaluation() { return *evaluation_; }
  // Of the code chosen, or zero if nothing is known.
  double time_per_step() const;

 private:
  bool is_vouched() const { return call_.policy >= lambdajit_par; }
  bool has(std::uint32_t kernel_flag) const;
  double aot_time_per_step() const;
  double remaining_aot_time() const { return aot_time_per_step() * double(call_.steps - begin_); }
  bool needs_proof() const;

  CodeChoice choose_code();
  CodeChoice choose_version();
  Mode mode() const;
  Placement choose_placement();
  std::optional<Placement> why_in_order() const;

  const lambdajit_call& call_;
  const Settings& settings_;
  Kernel& kernel_;
  const std::int64_t begin_;
  std::optional<Evaluation> evaluation_;
  std::optional<Verdict> verdict_;
  Decision decision_;
};

// A guess from the plugin's count of instructions, for a kernel with no loops.
double estimated_time_per_step(const lambdajit_kernel& descriptor);
bool is_bounded(const lambdajit_kernel& descriptor);

}  // namespace lambdajit
