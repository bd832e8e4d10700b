#include "runtime/dispatch/planner.hpp"

#include <xmmintrin.h>

#include <limits>

#include "runtime/cpu/backend.hpp"
#include "runtime/cpu/threads.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/process.hpp"

namespace lambdajit {
namespace {

// A fork and join on warm threads takes about 2 us.
constexpr double time_per_thread = 5 * microsecond;

// Work is spent on a kernel once the kernel has taken, or is about to take, as long as that work. Then no
// program pays more than about twice what foresight would have cost it.
constexpr double analysis_time = 0.5 * millisecond;
double compile_time(const lambdajit_kernel& descriptor) {
  return 8 * millisecond + 400 * double(descriptor.bitcode_size);
}

bool has_default_rounding() {
  constexpr unsigned denormals_are_zero = 0x40;
  return (_mm_getcsr() & (_MM_ROUND_MASK | _MM_FLUSH_ZERO_MASK | denormals_are_zero)) == 0;
}

// oneTBB's workers do not survive a fork, and their locks may be held for ever.
bool can_use_threads(bool about_to) {
  static std::atomic<unsigned> first_used_in = absent;
  if (about_to && first_used_in == absent) first_used_in = fork_generation();
  return first_used_in == absent || first_used_in == fork_generation();
}

}  // namespace

bool is_bounded(const lambdajit_kernel& descriptor) {
  return why_no_bitcode(descriptor) == nullptr && (descriptor.flags & lambdajit_kernel_unbounded) == 0;
}

double estimated_time_per_step(const lambdajit_kernel& descriptor) {
  return 0.12 * double(descriptor.cost + 1);
}

Planner::Planner(const lambdajit_call& call, const Settings& settings, Kernel& kernel, std::int64_t begin)
    : call_(call), settings_(settings), kernel_(kernel), begin_(begin) {
  const bool is_timed = aot_time_per_step() > 0;
  const bool insists = settings.jit == jit_mode::always || settings.forces_device() ||
                       (call.policy == lambdajit_par && has(lambdajit_kernel_may_block));
  if (!insists && is_timed && remaining_aot_time() < inline_time) return;

  decision_.code = choose_code();
  decision_.placement = choose_placement();
  decision_.device = decision_.placement >= Placement::vouched ? device::cpu : device::serial;

  const bool awaits_compiler =
      decision_.code == CodeChoice::being_prepared ||
      (decision_.placement == Placement::unanalysed && kernel.analysis.state == State::working);
  const bool awaits_timing = !is_timed && decision_.code != CodeChoice::jit && decision_.threads == 1;
  decision_.provisional = (awaits_compiler || awaits_timing) && decision_.placement != Placement::may_block &&
                          call.skeleton <= lambdajit_reduce;
}

bool Planner::has(std::uint32_t kernel_flag) const { return (call_.kernel->flags & kernel_flag) != 0; }

double Planner::aot_time_per_step() const {
  if (kernel_.aot_speed.is_measured()) return kernel_.aot_speed.per_step();
  return is_bounded(*call_.kernel) ? estimated_time_per_step(*call_.kernel) : 0;
}

double Planner::time_per_step() const {
  const bool is_measured = decision_.code == CodeChoice::jit && decision_.version->speed.is_measured();
  return is_measured ? decision_.version->speed.per_step() : aot_time_per_step();
}

bool Planner::needs_proof() const {
  return call_.policy == lambdajit_no_policy && settings_.device != device::serial;
}

CodeChoice Planner::choose_code() {
  if (why_no_bitcode(*call_.kernel) != nullptr) return CodeChoice::no_bitcode;
  if (call_.skeleton > lambdajit_reduce) return CodeChoice::not_worth_it;
  const bool jit_is_off = settings_.jit == jit_mode::off;
  if (jit_is_off && !needs_proof()) return CodeChoice::jit_off;

  if (kernel_.analysis.state != State::ready) {
    const bool waits = settings_.jit == jit_mode::always || (settings_.forces_device() && needs_proof());
    if (waits || double(kernel_.aot_time) + remaining_aot_time() >= analysis_time) {
      kernel_.ask_for_summary(call_, settings_);
    }
    if (waits) wait_for(kernel_.analysis);
  }
  const State state = kernel_.analysis.state;
  if (state == State::ready) {
    evaluation_.emplace(kernel_.summary, call_, begin_, call_.steps);
    verdict_.emplace(prove(kernel_.summary, *evaluation_, call_));
    decision_.obstacle = verdict_->obstacle;
  }

  if (jit_is_off) return CodeChoice::jit_off;
  if (state == State::ready) return choose_version();
  if (state == State::failed) return CodeChoice::analysis_failed;
  return state == State::working ? CodeChoice::being_prepared : CodeChoice::not_worth_it;
}

Mode Planner::mode() const {
  const bool relaxed = settings_.math == math_mode::relaxed ||
                       (settings_.math == math_mode::automatic && call_.policy >= lambdajit_unseq);
  return {.stable = verdict_->stable,
          .independent = verdict_->independent(),
          .fuse = relaxed && (call_.flags & lambdajit_call_predicate) == 0,
          .regroup = relaxed && call_.skeleton == lambdajit_reduce,
          .narrow = call_.steps <= std::numeric_limits<std::int32_t>::max(),
          .no_folding = !has_default_rounding() && !kernel_.summary.fast_maths};
}

CodeChoice Planner::choose_version() {
  const Summary& summary = kernel_.summary;
  if (call_.policy == lambdajit_no_policy && verdict_->has_effects) return CodeChoice::may_throw;
  if (is_vouched() && !verdict_->independent()) {
    const bool changes_unseen = (call_.flags & lambdajit_call_changes_itself) != 0 &&
                                ((call_.flags & lambdajit_call_bitwise) == 0 || summary.arguments_escape);
    if (verdict_->writes_arguments || changes_unseen) return CodeChoice::needs_own_copies;
  }

  Version* version = kernel_.version_for(cpu::backend(), {summary, *evaluation_, *verdict_, mode()});
  if (version == nullptr) return CodeChoice::too_many_versions;
  decision_.version = version;
  if (version->state != State::ready) {
    const bool forced_device_needs_it =
        settings_.forces_device() && needs_proof() && verdict_->independent() && !summary.cells.empty();
    const bool waits = settings_.jit == jit_mode::always || forced_device_needs_it;
    if (waits) wait_for(*version);  // Perhaps only a look in the cache.
    const bool pays = double(kernel_.aot_time) + remaining_aot_time() >= compile_time(*call_.kernel);
    kernel_.ask_for_code(*version, waits || pays, call_, settings_);
    if (waits) wait_for(*version);
  }
  switch (version->state) {
    case State::ready: return CodeChoice::jit;
    case State::failed: return CodeChoice::compiler_failed;
    case State::working: return CodeChoice::being_prepared;
    default: return CodeChoice::not_worth_it;
  }
}

std::optional<Placement> Planner::why_in_order() const {
  if (settings_.device == device::serial) return Placement::serial_asked_for;
  if (is_vouched()) return std::nullopt;
  if (call_.policy != lambdajit_no_policy) return Placement::sequenced_policy;
  if (decision_.code == CodeChoice::no_bitcode) return Placement::no_bitcode;
  if (!verdict_)
    return kernel_.analysis.state == State::failed ? Placement::analysis_failed : Placement::unanalysed;
  if (!verdict_->independent()) return Placement::dependent;
  if (!kernel_.summary.cells.empty() && decision_.code != CodeChoice::jit) return Placement::cells_need_jit;
  return std::nullopt;
}

Placement Planner::choose_placement() {
  const std::int64_t steps = call_.steps - begin_;
  const double work = time_per_step() * double(steps);
  const bool may_block =
      call_.policy == lambdajit_par && call_.skeleton <= lambdajit_reduce && has(lambdajit_kernel_may_block);
  const bool is_small = !settings_.forces_device() && !may_block && work > 0 && work < 2 * time_per_thread;
  if (const std::optional<Placement> why = why_in_order()) {
    return *why == Placement::unanalysed && is_small ? Placement::too_small : *why;
  }
  if (is_small) return Placement::too_small;
  if (!can_use_threads(false)) return Placement::forked;

  std::int64_t threads = settings_.threads > 0 ? settings_.threads : cpu::available_threads();
  if (!settings_.forces_device()) {
    if (threads == 1) return Placement::one_thread;
    // With nothing known, time one step alone, unless that could be much of the call.
    if (steps == 1 || (!may_block && work == 0 && steps >= 8 * threads && call_.skeleton <= lambdajit_reduce))
      return Placement::too_small;
    if (!may_block && work > 0) threads = std::int64_t(std::min(double(threads), work / time_per_thread));
  }
  decision_.threads = int(std::min(threads, steps));
  can_use_threads(decision_.threads > 1);
  return may_block ? Placement::may_block : is_vouched() ? Placement::vouched : Placement::proven;
}

}  // namespace lambdajit
