#include "runtime/dispatch/planner.hpp"

#include <xmmintrin.h>

#include <cfenv>
#include <cmath>
#include <limits>

#include "runtime/cpu/backend.hpp"
#include "runtime/cpu/threads.hpp"
#include "runtime/cpu/traffic.hpp"
#include "runtime/stencil/schedule.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/tune/schedule.hpp"

namespace lambdajit {
namespace {

// Work is spent on a kernel once the kernel has taken, or is about to take, as long as that work. Then no
// program pays more than about twice what foresight would have cost it.
constexpr double analysis_time = 0.5 * millisecond;
constexpr double share_for_little_gain = 0.025;
constexpr double misprediction_time = 5;
// A triad takes 16 ms on Zen 4, and miniBUDE's nested loops 40 to 100 ms.
double compile_time(const lambdajit_kernel& descriptor) {
  const double straight = 8 * millisecond + 400 * double(descriptor.bitcode_size);
  return is_bounded(descriptor) ? straight : 4 * straight;
}

// On Zen 4, a scan whose data just fills the cache takes 1.0 ms with streaming stores and 1.4 ms without.
constexpr double cache_for_a_scan = 0.9;
constexpr double cache_for_a_map = 1.5;

bool has_default_rounding() {
  constexpr unsigned denormals_are_zero = 0x40;
  return (_mm_getcsr() & (_MM_ROUND_MASK | _MM_FLUSH_ZERO_MASK | denormals_are_zero)) == 0;
}

bool has_unmasked_trap() { return (~_mm_getcsr() & _MM_MASK_MASK) != 0 || fegetexcept() != 0; }

}  // namespace

bool is_bounded(const lambdajit_kernel& descriptor) {
  return why_no_bitcode(descriptor) == nullptr && (descriptor.flags & lambdajit_kernel_unbounded) == 0;
}

double estimated_time_per_step(const lambdajit_kernel& descriptor) {
  return 0.12 * double(descriptor.cost + 1);
}

Planner::Planner(const lambdajit_call& call, const Settings& settings, Kernel& kernel, std::int64_t begin,
                 bool gpu_has_failed, Whereabouts data, const Proof* known)
    : call_(call),
      settings_(settings),
      kernel_(kernel),
      begin_(begin),
      gpu_has_failed_(gpu_has_failed),
      data_(data) {
  const bool is_timed = aot_time_per_step() > 0;
  const bool insists =
      settings.jit == jit_mode::always || settings.forces_device() || may_block() || data.bytes_there > 0;
  if (!insists && is_timed && remaining_aot_time() < inline_time) return;

  if (settings.device == device::cuda) decision_.gpu.gpu = &Gpu::numbered(settings.cuda_index);
  decision_.code = prove_call(known);
  may_use_jit_ = decision_.code == CodeChoice::jit;
  if (decision_.is_superseded) return;
  if (settings.device == device::cuda) force_gpu();
  if (decision_.device == device::cuda || decision_.gpu.is_required) return;

  if (decision_.code == CodeChoice::jit) decision_.code = choose_cpu_version();
  decision_.placement = choose_placement();
  decision_.device = decision_.placement >= Placement::vouched ? device::cpu : device::serial;

  const bool awaits_compiler =
      decision_.code == CodeChoice::being_prepared ||
      (decision_.placement == Placement::unanalysed && kernel.analysis.state == State::working);
  const bool awaits_timing = !is_timed && decision_.code != CodeChoice::jit && decision_.threads == 1;
  decision_.provisional = awaits_compiler || awaits_timing;
  const bool may_gain = decision_.code == CodeChoice::jit || (may_use_jit_ && data.bytes_there > 0);
  if (settings.device == device::automatic && may_gain) consider_gpu();
  decision_.provisional = decision_.provisional && decision_.placement != Placement::may_block && can_slice();
}

bool Planner::may_block() const {
  return call_.policy == lambdajit_par && can_slice() &&
         (call_.kernel->flags & lambdajit_kernel_may_block) != 0 &&
         !(verdict_ && verdict_->stable == Stable::all);
}

double Planner::aot_time_per_step() const {
  if (kernel_.aot_speed.is_measured()) return kernel_.aot_speed.per_step();
  if (!is_bounded(*call_.kernel)) return 0;
  const double time = estimated_time_per_step(*call_.kernel);
  return call_.skeleton == lambdajit_sort
             ? (time + misprediction_time / 2) * std::log2(double(call_.steps + 1))
             : time;
}

double Planner::time_per_step() const {
  const bool is_measured = decision_.code == CodeChoice::jit && decision_.version->speed.is_measured();
  return is_measured ? decision_.version->speed.per_step() : aot_time_per_step();
}

bool Planner::needs_proof() const {
  return call_.policy == lambdajit_no_policy && settings_.device != device::serial;
}

CodeChoice Planner::prove_call(const Proof* known) {
  if (why_no_bitcode(*call_.kernel) != nullptr) return CodeChoice::no_bitcode;
  if (has_unmasked_trap()) return CodeChoice::traps;

  const bool forces_gpu = settings_.device == device::cuda;
  if (settings_.jit == jit_mode::off && !needs_proof() && !forces_gpu) return CodeChoice::jit_off;

  const bool waits = settings_.jit == jit_mode::always || forces_gpu || gains_by_waiting() ||
                     (settings_.forces_device() && needs_proof());
  if (kernel_.analysis.state != State::ready) {
    if (waits || double(kernel_.aot_time) + remaining_aot_time() >= analysis_time) {
      kernel_.ask_for_summary(call_, settings_);
    }
    if (waits) wait_for(kernel_.analysis);
  }
  const State state = kernel_.analysis.state;
  if (known != nullptr) {
    evaluation_.emplace(known->evaluation);
    verdict_.emplace(known->verdict);
  } else if (state == State::ready) {
    const auto read_gpu = [&](std::uintptr_t address, void* into, std::size_t size) {
      return forces_gpu && decision_.gpu.gpu->device->read(address, into, size);
    };
    evaluation_.emplace(kernel_.summary, call_, begin_, call_.steps, read_gpu);
    if (forces_gpu) {
      const cuda::Device& device = *decision_.gpu.gpu->device;
      const cuda::CurrentContext current(device);
      residence_ = cuda::find_resident(device.index, kernel_.summary, *evaluation_);
    }
    verdict_.emplace(prove(kernel_.summary, *evaluation_, call_));
  }
  if (verdict_) decision_.obstacle = verdict_->obstacle;

  if (settings_.jit == jit_mode::off) return CodeChoice::jit_off;
  if (state == State::ready) {
    const std::optional<CodeChoice> unresolved = resolve_callees(waits, compiling_pays());
    return unresolved ? *unresolved : why_no_jit();
  }
  if (state == State::failed) return CodeChoice::analysis_failed;
  return state == State::working ? CodeChoice::being_prepared : CodeChoice::not_worth_it;
}

bool Planner::compiling_pays() const {
  return double(kernel_.aot_time) + remaining_aot_time() >= compile_time(*call_.kernel);
}

// Only streaming stores speed up a map that waits for memory, and the compiler's thread takes a core from it.
bool Planner::gains_too_little(const Mode& mode) const {
  if (call_.skeleton != lambdajit_map || mode.exceeds_cache || data_.is_stage || !is_bounded(*call_.kernel) ||
      share_for_little_gain * double(kernel_.aot_time) >= compile_time(*call_.kernel)) {
    return false;
  }
  // Page faults and other threads slow a call down, and better code would not help with those.
  const double per_step = std::min(aot_time_per_step(), estimated_time_per_step(*call_.kernel));
  return cpu::is_at_memory_speed(kernel_.summary, *evaluation_, per_step * double(call_.steps - begin_));
}

// A call that runs as a whole cannot move to better code on its way, so a long one waits for that.
bool Planner::gains_by_waiting() const {
  return !can_slice() && call_.skeleton != lambdajit_search &&
         remaining_aot_time() >= 10 * compile_time(*call_.kernel);
}

// Threads need private cells, and a floating-point key needs a look for NaNs.
bool Planner::proof_needs_jit() const {
  return !kernel_.summary.cells.empty() ||
         (call_.skeleton >= lambdajit_extremes && kernel_.summary.key.is_floating);
}

CodeChoice Planner::why_no_jit() const {
  if (verdict_->obstacle.kind == Obstacle::mapped_twice) return CodeChoice::mapped_twice;
  if (verdict_->obstacle.kind == Obstacle::guarded_file) return CodeChoice::guarded_file;
  const std::uint32_t effect = evaluation_->reached_effect;
  if ((call_.kernel->flags & lambdajit_kernel_sets_errno) != 0 && effect != absent &&
      !kernel_.summary.effects[effect].is_atomic)
    return CodeChoice::errno_may_be_read;
  if (!can_slice() && call_.policy < lambdajit_unseq && !verdict_->independent())
    return CodeChoice::keeps_order;
  if (!can_slice() && proof_needs_jit() && mode().no_folding) return CodeChoice::rounding_mode;
  // Where denormals count as zero, values that tie can differ.
  const auto is_floating = [&](std::uint32_t cell) { return kernel_.summary.accesses[cell].is_floating; };
  if (llvm::any_of(kernel_.summary.cells, is_floating) && mode().no_folding) return CodeChoice::rounding_mode;
  if (call_.policy == lambdajit_no_policy && verdict_->has_effects) return CodeChoice::may_throw;
  if (is_vouched() && !verdict_->independent()) {
    const bool changes_unseen =
        (call_.flags & lambdajit_call_changes_itself) != 0 &&
        ((call_.flags & lambdajit_call_bitwise) == 0 || kernel_.summary.arguments_escape);
    if (verdict_->writes_arguments || changes_unseen) return CodeChoice::needs_own_copies;
  }
  return CodeChoice::jit;
}

Mode Planner::mode() const {
  const bool regroups = settings_.math == math_mode::relaxed ||
                        (settings_.math == math_mode::automatic && call_.policy >= lambdajit_unseq);
  const bool decides = (call_.flags & lambdajit_call_predicate) != 0;
  const bool is_relaxed = settings_.math == math_mode::relaxed;
  return {.value_size = call_.value_size,
          .skeleton = call_.skeleton,
          .flags = call_.flags & ~(lambdajit_call_may_wait | lambdajit_call_stays_cached),
          .stencil = stencil::mode_of(*evaluation_, /*on_gpu=*/false),
          .stable = verdict_->stable,
          .independent = verdict_->independent(),
          .fuse = !decides && is_relaxed,
          .own_maths = !decides && (is_relaxed || (call_.kernel->flags & lambdajit_kernel_approximates) != 0),
          .regroup = regroups && call_.skeleton != lambdajit_map,
          .narrow = call_.steps <= std::numeric_limits<std::int32_t>::max(),
          .no_folding = !has_default_rounding() && !kernel_.summary.fast_maths,
          .vouched = is_vouched() && !verdict_->independent()};
}

Version* Planner::as_pinned(Version* version) const {
  const bool has_pins = version != nullptr && settings_.schedule != nullptr && can_slice();
  return has_pins ? &version->retuned(settings_.schedule->first) : version;
}

State Planner::ask_for(Version& version, bool waits, bool pays) {
  if (version.state == State::ready) return State::ready;
  if (waits) wait_for(version);  // Perhaps only a look in the cache.
  kernel_.ask_for_code(version, waits || pays, call_, settings_);
  if (waits) wait_for(version);
  return version.state;
}

CodeChoice Planner::choose_cpu_version() {
  const Summary& summary = kernel_.summary;
  Mode wanted = mode();
  if ((call_.flags & lambdajit_call_stays_cached) == 0) {
    // By the whole call, or its later slices would have another version compiled for them.
    const double share_left = double(call_.steps - begin_) / double(call_.steps);
    wanted.exceeds_cache =
        call_.skeleton == lambdajit_scan
            ? cpu::exceeds_cache(summary, *evaluation_, cache_for_a_scan)
            : can_slice() && cpu::exceeds_cache(summary, *evaluation_, cache_for_a_map * share_left);
  }
  Situation situation{summary, *evaluation_, *verdict_, wanted};
  if (!is_bounded(*call_.kernel)) {
    const std::int64_t share =
        call_.steps / (settings_.threads > 0 ? settings_.threads : cpu::available_threads());
    situation.most_lanes =
        std::bit_floor(std::uint32_t(std::clamp<std::int64_t>(share, 1, situation.most_lanes)));
  }
  decision_.version = as_pinned(kernel_.version_for(cpu::backend(), situation));
  if (decision_.version == nullptr) return CodeChoice::too_many_versions;
  const bool forced_device_needs_it =
      settings_.forces_device() && needs_proof() && verdict_->independent() && proof_needs_jit();
  const bool pays = decision_.version->state != State::ready && compiling_pays() && !gains_too_little(wanted);
  switch (ask_for(*decision_.version,
                  settings_.jit == jit_mode::always || forced_device_needs_it || gains_by_waiting(), pays)) {
    case State::ready: return CodeChoice::jit;
    case State::failed: return CodeChoice::compiler_failed;
    case State::working: return CodeChoice::being_prepared;
    default: return CodeChoice::not_worth_it;
  }
}

}  // namespace lambdajit
