// One call, described once: what the program asks for, what surrounds it, and how far it has come.
#pragma once

#include <optional>

#include "runtime/device/workers.hpp"
#include "runtime/schedule/gpus.hpp"

namespace lambdajit {

class ResidentArrays;

// What a region knows about a call.
struct Surroundings {
  ResidentArrays* resident = nullptr;
  BoundCall* bound = nullptr;  // All its steps, if they have been evaluated already.
  bool is_proven = false;      // It is made of calls that are each proven, and proven to go together.
  bool is_stage = false;       // Of a sweep, which keeps the data in the cache.
};

struct Call {
  Call(const lambdajit_call& given, const Settings& settings, const Surroundings& surroundings = {});
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Takes up the newest of its kernel's line, with none of the steps that are left evaluated yet.
  void refresh();
  // Evaluates those steps. The kernel must have its summary.
  void bind();

  std::int64_t steps_left() const { return abi.steps - done; }
  const Verdict& verdict() const { return bound->verdict; }
  bool has_remedy() const { return bound != nullptr && remedy.kind != RemedyKind::none; }
  bool is_resting() const { return kernel->calls_without_remedy > 0 && settings.jit != jit_mode::always; }
  // Its steps are independent whatever its own summary says.
  bool is_vouched() const { return abi.policy >= lambdajit_par || surroundings.is_proven; }
  // What a site has learnt may decide how it runs.
  bool is_left_to_choose() const {
    return settings.device == device::automatic && settings.jit != jit_mode::always &&
           settings.tune == tune_mode::automatic && settings.schedule == nullptr &&
           surroundings.resident == nullptr && surroundings.bound == nullptr && !surroundings.is_proven;
  }
  bool needs_proof() const {
    return !is_vouched() && abi.policy == lambdajit_no_policy && settings.device != device::serial;
  }
  // Threads need a remedy or private cells, and a floating-point key needs a look for NaNs.
  bool proof_needs_compiled_code() const;
  // Under `par` its elements may wait for each other.
  bool may_block() const;
  // Under exact maths, the steps that are summed by themselves. Otherwise zero.
  std::int64_t fixed_grain() const;
  // Of one core in the given code, or zero if nothing is known.
  double time_per_step(const Version& version) const;

  lambdajit_call abi;  // With the newest descriptor.
  const Settings& settings;
  const Skeleton& skeleton;
  const Surroundings surroundings;
  const lambdajit_kernel& embedded;
  Kernel* kernel = nullptr;
  KnownGpu* const forced_gpu;

  std::int64_t done = 0;
  BoundCall* bound = nullptr;
  Remedy remedy;                               // For the bound steps.
  std::int64_t bytes_on_gpu = 0;               // To fetch, or later send again, if it runs on the CPU.
  Progress::Trouble trouble = Progress::none;  // That compiled code has met.
  std::int64_t detour = 0;  // After trouble with a journal: the steps that the own code must run.
  std::string gpu_failure;
  WorkerStart worker_start;
  const bool is_first_demand = !cost::has_had_demand_for_threads();
  bool is_spared_proof = false;
  std::int64_t stands_for = 1;  // With the calls since the last that was planned in full.
  bool has_seen_callees = false;
  bool is_out_of_patience = false;  // It has waited for a job in vain.

 private:
  bool is_scan_worth_it() const;

  std::optional<BoundCall> own_bound_;
};

}  // namespace lambdajit
