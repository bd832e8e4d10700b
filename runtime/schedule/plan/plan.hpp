// Where the next steps of a call run, in which code, and why. A plan is a value: making one changes nothing,
// starts no job and never waits. Words are made of it only when somebody asks.
#pragma once

#include "runtime/proof/reach.hpp"
#include "runtime/schedule/call.hpp"
#include "runtime/schedule/resident/account.hpp"

namespace lambdajit {

enum class Placement : std::uint8_t {
  // On the calling thread.
  too_small,
  sequenced_policy,
  serial_asked_for,
  one_thread,
  awaits_workers,
  forked,
  no_bitcode,
  unanalysed,
  analysis_failed,
  dependent,
  cells_need_compiling,
  remedy_needs_compiling,
  keys_need_compiling,
  no_memory,
  traps,
  faster_alone,
  spared_proof,
  // On several.
  vouched,
  may_block,
  proven,
  remedied,
  remedied_on_gpu,
};

enum class CodeChoice : std::uint8_t {
  jit,
  // Why not JIT code: by choice...
  not_worth_it,
  gained_nothing,
  measured,
  pinned,
  jit_off,
  being_prepared,
  // ...or of necessity.
  no_bitcode,
  analysis_failed,
  compiler_failed,
  may_throw,
  allocates,
  needs_own_copies,
  keeps_order,
  rounding_mode,
  errno_may_be_read,
  mapped_twice,
  guarded_file,
  traps,
  found_nan,
  found_ties,
  detour,
  resting,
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
  owning_values,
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

struct GpuPlan {
  struct InRegion {
    Reach reach;
    Account account;  // With this call in it.
  };

  GpuChoice choice = GpuChoice::unconsidered;
  bool is_required = false;       // The call uses memory that only a GPU can reach, but cannot run there.
  bool can_stay = false;          // It is in a region, and could run on arrays that stay on the GPU...
  bool stays = false;             // ...and would.
  std::uint32_t access = absent;  // With an unknown footprint.
  std::uint64_t resident = 0;
  KnownGpu* gpu = nullptr;
  Version* version = nullptr;
  GpuWork work;
  double missed_share = 0;  // Of the CPU's time, what the GPU would have saved.
  std::shared_ptr<InRegion> in_region;
};

// What must be done before the call is planned again.
struct Need {
  enum Kind : std::uint8_t { nothing, memory, summary, binding, callees, version, code, workers, gpu };
  // Whether the call waits for the job.
  enum Urgency : std::uint8_t { no_hurry, worth_waiting, required };

  Kind kind = nothing;
  Urgency urgency = no_hurry;
  bool may_compile = false;
  Version* code_of = nullptr;
  Device* device = nullptr;  // For a new version, with...
  Demands demands{};         // ...these.

  explicit operator bool() const { return kind != nothing; }
};

struct Plan {
  Version* version;  // The code that runs.
  lambdajit::device device = device::serial;
  int threads = 1;
  Tuning tuning;

  Placement placement = Placement::too_small;
  CodeChoice code = CodeChoice::not_worth_it;
  Obstacle obstacle;
  Version* jit = nullptr;      // For this call on the CPU, ready or not.
  Version* built = nullptr;    // If the built code can run this call.
  bool built_streams = false;  // It would stream its outputs.
  GpuPlan gpu;
  bool can_share = false;       // One thread and several are both allowed.
  bool is_provisional = false;  // Something better may be on its way, so run a slice and plan again.
  Need need;                    // If there is one, the rest is incomplete.

  bool streams() const { return version->kind == Code::built ? built_streams : version->variant.streams(); }
};

Plan make_plan(const Call& call);

// The plan with another version or other knobs, as the tuner has chosen.
void reschedule(const Call& call, Plan& plan, Version& version, const Tuning& tuning, bool is_pinned);

// The built code, if it can run the call's bound steps.
Version* built_code_for(const Call& call);

}  // namespace lambdajit
