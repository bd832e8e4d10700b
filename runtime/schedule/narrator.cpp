#include "runtime/schedule/narrator.hpp"

#include "runtime/proof/copies.hpp"
#include "runtime/schedule/plan/reason.hpp"

namespace lambdajit {

void Narrator::describe(const Plan& plan, const tune::Schedule& schedule) {
  if (schedule.standing == tune::Standing::challenger && call_.done != 0) return;
  const lambdajit_call& abi = call_.abi;
  const auto elements = [&](std::int64_t steps) {
    return std::to_string(steps * (abi.elements / abi.steps));
  };
  outcome_.code = plan.version->kind;
  outcome_.threads = plan.threads;
  was_proven_ = plan.placement == Placement::proven;
  outcome_.is_dependent = plan.placement == Placement::dependent;
  outcome_.why = explain_plan(call_, plan);
  if (plan.version->kind == Code::jit && early_steps_ > 0)
    add_aside("JIT code took over from ahead-of-time code at element " + elements(early_steps_));
  if (plan.device != device::cuda && gpu_steps_ > 0)
    add_aside("the GPU had finished " + elements(gpu_steps_) + " elements");
  if (plan.version->kind == Code::built && plan.streams()) add_aside("its output bypassed the cache");
  if (plan.threads > 1 && call_.worker_start.is_under_way())
    add_aside("it began alone, while the threads were starting");
  add_aside(schedule.remark());

  // For `lambdajit report`, which weighs these against the time.
  if (call_.settings.trace == nullptr || call_.bound == nullptr || outcome_.footprint != 0) return;
  outcome_.instructions = std::int64_t(abi.kernel->cost) * abi.steps;
  const Copies copies(call_.bound->summary, call_.bound->evaluation, 0, true);
  if (copies.unknown_access == absent)
    outcome_.footprint = std::int64_t(double(copies.bytes) * double(abi.steps) / double(call_.steps_left()));
}

void Narrator::count(const Plan& plan, Code::Kind estimate, bool is_rival, const Progress& progress,
                     std::int64_t steps) {
  const Code::Kind code = plan.version->kind;
  const std::uint64_t reported = calls_reported();
  if (std::exchange(reported_before_, reported) != reported && code == Code::own)
    call_.kernel->has_traced_calls_inside = true;
  if (plan.device == device::cuda) {
    gpu_steps_ = steps;
    return;
  }
  was_tiled_ = progress.was_tiled;
  if (is_rival) return;
  if (code == Code::own && plan.code != CodeChoice::being_prepared &&
      (plan.placement == Placement::dependent || plan.placement == Placement::remedy_needs_compiling))
    dependent_steps_ += steps;
  if (progress.trouble == Progress::none && code != Code::jit && estimate != Code::jit &&
      plan.code != CodeChoice::detour)
    early_steps_ += steps;
}

void Narrator::report(device where, std::int64_t remedied_steps) {
  const lambdajit_call& abi = call_.abi;
  outcome_.device = where;
  if (outcome_.why.empty()) outcome_.why = too_small();
  if (was_tiled_) add_aside("it went tile by tile, as an access goes down the columns");
  if (dependent_steps_ != 0 && (where != device::serial || 2 * remedied_steps > abi.steps)) {
    const std::string some =
        std::to_string(dependent_steps_) + " elements ran in order, in the program's own code";
    if (was_proven_) {
      outcome_.why.add(Explanation::obstacle, some + ", and the others are proven independent");
    } else {
      add_aside(some);
    }
  }
  if (call_.kernel != nullptr && !call_.skeleton.ends_early && !call_.kernel->has_traced_calls_inside)
    outcome_.own_time = call_.kernel->own.speed.per_step() * double(abi.steps);
  lambdajit::report(call_.settings, abi, outcome_);
}

}  // namespace lambdajit
