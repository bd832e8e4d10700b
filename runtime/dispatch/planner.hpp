// The only place that chooses a device and a version of the code. planner.cpp chooses the code,
// placement.cpp the threads, and gpu_placement.cpp whether the GPU takes their place.
#pragma once

#include <optional>

#include "runtime/cuda/residence.hpp"
#include "runtime/cuda/survey.hpp"
#include "runtime/dispatch/decision.hpp"
#include "runtime/resident/reach.hpp"

namespace lambdajit {
namespace resident {
class Keeper;
}

// Where a call's region has its data.
struct Whereabouts {
  resident::Keeper* keeper = nullptr;
  std::int64_t bytes_there = 0;  // To copy from the GPU if the call runs on the CPU.
  bool is_stage = false;  // Of a sweep, which keeps the data in the cache once all its stages have JIT code.
};

// What a region has found out about all the steps of a call.
struct Proof {
  const Evaluation& evaluation;
  const Verdict& verdict;
};

// Below this much work, entering the runtime would be a noticeable part of a call.
inline constexpr double inline_time = 1500;

// Plans the steps of one call from `begin` on.
class Planner {
 public:
  Planner(const lambdajit_call& call, const Settings& settings, Kernel& kernel, std::int64_t begin,
          bool gpu_has_failed, Whereabouts data = {}, const Proof* known = nullptr);

  const Decision& decision() const { return decision_; }
  // For JIT code only.
  Evaluation& evaluation() { return *evaluation_; }
  const Verdict& verdict() const { return *verdict_; }
  // If its arrays stay on the GPU.
  const resident::Reach& reach() const { return *reach_; }
  // Of the CPU code chosen, or zero if nothing is known.
  double time_per_step() const;

 private:
  bool is_vouched() const { return call_.policy >= lambdajit_par; }
  bool can_slice() const { return call_.skeleton <= lambdajit_reduce; }
  bool may_block() const;
  double aot_time_per_step() const;
  double remaining_aot_time() const { return aot_time_per_step() * double(call_.steps - begin_); }
  bool needs_proof() const;
  bool proof_needs_jit() const;
  bool gains_by_waiting() const;
  bool compiling_pays() const;
  bool gains_too_little(const Mode& mode) const;

  // Gives what rules out JIT code on any device, or `jit`.
  CodeChoice prove_call(const Proof* known);
  CodeChoice why_no_jit() const;
  // Gives nothing if this kernel is as good as it will get.
  std::optional<CodeChoice> resolve_callees(bool waits, bool pays);
  Mode mode() const;
  CodeChoice choose_cpu_version();
  Version* as_pinned(Version* version) const;
  // Gives the state that the version is in afterwards.
  State ask_for(Version& version, bool waits, bool pays);

  Placement choose_placement();
  std::optional<Placement> why_in_order(bool has_jit_code) const;

  void force_gpu();
  void consider_gpu();
  std::optional<GpuChoice> why_not_gpu();
  GpuChoice choose_gpu_version(bool pays);
  double time_on_gpu(double cpu_time);
  void keep_arrays_there();

  const lambdajit_call& call_;
  const Settings& settings_;
  Kernel& kernel_;
  const std::int64_t begin_;
  const bool gpu_has_failed_;
  const Whereabouts data_;
  bool may_use_jit_ = false;
  std::optional<Evaluation> evaluation_;
  std::optional<Verdict> verdict_;
  cuda::Residence residence_;
  std::optional<cuda::Survey> survey_;
  std::unique_ptr<resident::Reach> reach_;
  Decision decision_;
};

// A guess from the plugin's count of instructions, for a kernel with no loops.
double estimated_time_per_step(const lambdajit_kernel& descriptor);
bool is_bounded(const lambdajit_kernel& descriptor);

}  // namespace lambdajit
