// Where the next steps of a call run, in which code, and why. Words are made only when somebody asks.
#pragma once

#include <string>

#include "runtime/dispatch/gpus.hpp"

namespace lambdajit {

enum class Placement : std::uint8_t {
  // On the calling thread.
  too_small,
  sequenced_policy,
  serial_asked_for,
  one_thread,
  forked,
  no_bitcode,
  unanalysed,
  analysis_failed,
  dependent,
  cells_need_jit,
  keys_need_jit,
  no_memory,
  traps,
  // On several.
  vouched,
  may_block,
  proven,
};

enum class CodeChoice : std::uint8_t {
  jit,
  // Ahead-of-time code.
  not_worth_it,
  jit_off,
  no_bitcode,
  being_prepared,
  analysis_failed,
  compiler_failed,
  may_throw,
  needs_own_copies,
  keeps_order,
  rounding_mode,
  errno_may_be_read,
  mapped_twice,
  guarded_file,
  traps,
  found_nan,
  no_memory,
  too_many_versions,
};

enum class GpuChoice : std::uint8_t {
  unconsidered,
  forced,
  faster,
  // Not on the GPU.
  slower,
  not_worth_it,
  being_prepared,
  unavailable,
  exclusive,
  watchdog,
  in_order,
  no_jit_code,
  obstacle,
  unknown_footprint,
  too_many_arrays,
  other_device,
  rest_on_host,
  rounding_mode,
  exact_grouping,
  atomics,
  too_many_versions,
  compiler_failed,
  run_failed,
  keeps_failing,
};

struct GpuDecision {
  GpuChoice choice = GpuChoice::unconsidered;
  bool is_beyond_host = false;    // It uses memory that only the GPU can reach.
  bool is_required = false;       // The call uses such memory but cannot run there, which is an error.
  bool can_stay = false;          // It is in a region, and could run on arrays that stay on the GPU...
  bool stays = false;             // ...and would.
  std::uint32_t access = absent;  // With an unknown footprint.
  std::uint64_t resident = 0;
  Gpu* gpu = nullptr;
  Version* version = nullptr;
  GpuWork work;
  double missed_share = 0;  // Of the CPU's time, what the GPU would have saved.
};

struct Decision {
  lambdajit::device device = device::serial;
  Placement placement = Placement::too_small;
  CodeChoice code = CodeChoice::not_worth_it;
  int threads = 1;
  Obstacle obstacle;
  Version* version = nullptr;  // For the CPU.
  GpuDecision gpu;
  bool is_superseded = false;  // The kernel has a successor now, so decide again with that.
  bool provisional = false;    // Something better may be on its way, so run a slice and decide again.
};

std::string reason_for(const Decision& decision, const lambdajit_call& call, const Kernel& kernel,
                       const std::string& gpu_failure);
std::string why_not_on_gpu(const Decision& decision, const lambdajit_call& call, const Kernel& kernel,
                           const std::string& gpu_failure);

// Null if the descriptor has bitcode that this runtime can read.
const char* why_no_bitcode(const lambdajit_kernel& descriptor);

}  // namespace lambdajit
