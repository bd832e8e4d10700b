// Whether a call runs on threads, and on how many.
#include "runtime/device/team.hpp"
#include "runtime/device/workers.hpp"
#include "runtime/schedule/plan/choices.hpp"

namespace lambdajit {
namespace {

// How many of `most` threads the estimate would use.
std::int64_t threads_worth_using(const Call& call, const Plan& plan, std::int64_t most) {
  const std::int64_t steps = call.steps_left();
  double work = call.time_per_step(*plan.version) * double(steps);
  if (const Speed& alone = plan.version->speed_alone; alone.is_measured() && !call.skeleton.is_sliceable)
    work = std::min(work, alone.per_step() * double(steps));
  if (work == 0) {
    // With nothing known, time a few steps alone. A call that cannot be sliced is judged by its length.
    // JIT code takes all the steps that are left, so it does not risk running them on one thread.
    const bool looks_small =
        call.skeleton.is_sliceable
            ? steps >= 8 * most * plan.version->remarks.steps_at_once && plan.version != plan.jit
            : steps < 1000;
    return looks_small ? 1 : most;
  }
  // Under a policy the standard library would start its threads too, and a sliced call works meanwhile. But a
  // first call that is soon over may well be the only one.
  const bool may_start =
      started_threads() != 0 ||
      (call.abi.policy >= lambdajit_par && call.skeleton.is_sliceable &&
       (!call.is_first_demand || work >= cost::starting_workers / 2)) ||
      cost::pays(cost::starting_workers, call.abi.policy >= lambdajit_par ? 1 : cost::likely_gain,
                 double(call.kernel->memory.time()), call.skeleton.ends_early ? 0 : work);
  return may_start ? std::int64_t(std::min(double(most), work / cost::work_for_a_thread(work))) : 1;
}

Placement choose_placement(const Call& call, Plan& plan) {
  const Settings& settings = call.settings;
  if (const std::optional<Placement> why = why_in_order(call, plan, plan.version->kind != Code::own)) {
    const bool is_moot = *why == Placement::unanalysed && call.time_per_step(*plan.version) > 0 &&
                         !settings.forces_device() && threads_worth_using(call, plan, 2) < 2;
    return is_moot ? Placement::too_small : *why;
  }
  if (!can_use_threads()) return Placement::forked;

  std::int64_t threads = settings.most_threads();
  if (!settings.forces_device()) {
    const bool is_starting = call.worker_start.is_under_way();
    if (is_starting && call.skeleton.is_sliceable) return Placement::awaits_workers;
    if (threads == 1 || (!is_starting && started_threads() == 1)) return Placement::one_thread;
    if (call.steps_left() == 1) return Placement::too_small;
    plan.can_share = !call.may_block();
    if (plan.can_share && plan.tuning[Knob::threads] == one_thread) return Placement::faster_alone;
    if (plan.can_share && plan.tuning[Knob::threads] == 0) threads = threads_worth_using(call, plan, threads);
    if (threads <= 1) return Placement::too_small;
    if (started_threads() == 0) plan.need = {Need::workers};
  }
  plan.threads = int(std::min(threads, call.steps_left()));
  if (call.has_remedy() && plan.version->kind != Code::own) return Placement::remedied;
  return call.may_block()                                                   ? Placement::may_block
         : call.abi.policy >= lambdajit_par && !call.surroundings.is_proven ? Placement::vouched
                                                                            : Placement::proven;
}

}  // namespace

std::optional<Placement> why_in_order(const Call& call, const Plan& plan, bool has_compiled_code) {
  if (call.settings.device == device::serial) return Placement::serial_asked_for;
  if (call.is_vouched()) return std::nullopt;
  if (call.abi.policy != lambdajit_no_policy) return Placement::sequenced_policy;
  if (call.is_spared_proof) return Placement::spared_proof;
  if (plan.code == CodeChoice::traps) return Placement::traps;
  if (plan.code == CodeChoice::no_bitcode) return Placement::no_bitcode;
  if (call.bound == nullptr)
    return call.kernel->analysis.state == Job::failed ? Placement::analysis_failed : Placement::unanalysed;
  if (call.has_remedy())
    return has_compiled_code ? std::nullopt : std::optional(Placement::remedy_needs_compiling);
  if (!call.verdict().independent()) return Placement::dependent;
  if (call.trouble == Progress::no_memory) return Placement::no_memory;
  if (call.proof_needs_compiled_code() && !has_compiled_code)
    return call.skeleton.is_sliceable ? Placement::cells_need_compiling : Placement::keys_need_compiling;
  return std::nullopt;
}

void place(const Call& call, Plan& plan) {
  plan.threads = 1;
  plan.placement = choose_placement(call, plan);
  plan.device = plan.placement >= Placement::vouched ? device::cpu : device::serial;
}

}  // namespace lambdajit
