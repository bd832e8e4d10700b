// Whether a call runs on threads, and on how many.
#include "runtime/cpu/threads.hpp"
#include "runtime/dispatch/planner.hpp"
#include "runtime/support/clock.hpp"
#include "runtime/support/team.hpp"
#include "runtime/support/workers.hpp"

namespace lambdajit {
namespace {

// A fork and join on warm threads takes about 2 us.
constexpr double time_per_thread = 5 * microsecond;

}  // namespace

std::optional<Placement> Planner::why_in_order(bool has_jit_code) const {
  if (settings_.device == device::serial) return Placement::serial_asked_for;
  if (is_vouched()) return std::nullopt;
  if (call_.policy != lambdajit_no_policy) return Placement::sequenced_policy;
  if (decision_.code == CodeChoice::traps) return Placement::traps;
  if (decision_.code == CodeChoice::no_bitcode) return Placement::no_bitcode;
  if (!verdict_)
    return kernel_.analysis.state == State::failed ? Placement::analysis_failed : Placement::unanalysed;
  if (!verdict_->independent()) return Placement::dependent;
  if (proof_needs_jit() && !has_jit_code)
    return can_slice() ? Placement::cells_need_jit : Placement::keys_need_jit;
  return std::nullopt;
}

Placement Planner::choose_placement() {
  const std::int64_t steps = call_.steps - begin_;
  const double work = time_per_step() * double(steps);
  const bool is_small = !settings_.forces_device() && !may_block() && work > 0 && work < 2 * time_per_thread;
  if (const std::optional<Placement> why = why_in_order(decision_.code == CodeChoice::jit)) {
    return *why == Placement::unanalysed && is_small ? Placement::too_small : *why;
  }
  if (is_small) return Placement::too_small;
  if (!can_use_threads()) return Placement::forked;

  std::int64_t threads = settings_.threads > 0 ? settings_.threads : cpu::available_threads();
  if (!settings_.forces_device()) {
    if (threads == 1) return Placement::one_thread;
    if (steps == 1) return Placement::too_small;
    // With nothing known, time a few steps alone. A call that cannot be sliced is judged by its length.
    // JIT code takes all the steps that are left, so it does not risk running them on one thread.
    const bool looks_small =
        can_slice() ? steps >= 8 * threads && decision_.code != CodeChoice::jit : steps < 1000;
    if (!may_block() && work == 0 && looks_small) return Placement::too_small;
    // A short call's time on threads is largely their cost, which would keep it there. So it is timed alone.
    Speed& speed = decision_.code == CodeChoice::jit ? decision_.version->speed : kernel_.aot_speed;
    if (!may_block() && work > 0 && work < 16 * time_per_thread && speed.is_due_for_check())
      return Placement::too_small;
    if (!may_block() && work > 0) threads = std::int64_t(std::min(double(threads), work / time_per_thread));
  }
  if (threads > 1 && start_workers() == 1 && !settings_.forces_device()) return Placement::one_thread;
  decision_.threads = int(std::min(threads, steps));
  return may_block() ? Placement::may_block : is_vouched() ? Placement::vouched : Placement::proven;
}

}  // namespace lambdajit
