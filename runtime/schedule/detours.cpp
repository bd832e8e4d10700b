#include "runtime/schedule/detours.hpp"

namespace lambdajit {
namespace {

constexpr double shortest_call = 100 * microsecond;

// Twice as long each time, up to a limit.
void rest(const Call& call) {
  constexpr int first_rest = 15, longest_rest = 240;
  Kernel& kernel = *call.kernel;
  if (call.settings.jit == jit_mode::always || kernel.calls_without_remedy > 0) return;
  kernel.last_rest = std::clamp(2 * kernel.last_rest, first_rest, longest_rest);
  kernel.calls_without_remedy = kernel.last_rest.load();
}

// Than the own code on those steps. Nothing is if the device is forced, or while the compiler takes a core.
bool is_clearly_slower(const Call& call, double time, std::int64_t steps) {
  const Speed& own = call.kernel->own.speed;
  return !call.settings.forces_device() && own.is_measured() && !cost::is_compiling() &&
         time >= shortest_call && time > 1.2 * own.per_step() * double(steps);
}

}  // namespace

bool is_remedy_worth_trying(const Call& call) {
  if (call.settings.jit == jit_mode::always) return true;
  if (call.is_resting()) return false;
  // A sort has no short first leg to time, and gains most.
  return call.settings.forces_device() || !call.skeleton.is_sliceable ||
         call.time_per_step(call.kernel->own) * double(call.abi.steps) >= shortest_call;
}

std::int64_t Detours::after_leg(const Call& call, const Task& task, const Progress& progress) {
  if (task.remedy == nullptr) return 0;
  const std::int64_t steps = progress.done - task.begin;
  remedied_steps += steps;
  if (progress.trouble == Progress::none) {
    // The race would take several calls to find this. One leg may have met cold caches, or lost its core.
    const double time = double(progress.busy) / call.settings.most_threads();
    // A short part of a call may be over before a sleeping worker has come.
    const bool is_glimpse = time < millisecond && steps < call.abi.steps;
    const bool has_lost = is_clearly_slower(call, is_glimpse ? time / 2 : time, steps);
    const bool had_lost = call.kernel->has_remedy_lost_a_leg.exchange(has_lost);
    if (has_lost && (had_lost || !call.skeleton.is_sliceable)) rest(call);
    return 0;
  }
  if (start_ == 0) start_ = now() - progress.busy / task.threads, first_step_ = task.begin;
  if (progress.trouble == Progress::full) return progress.detour;
  if (progress.trouble != Progress::stopped) {
    lost_steps_ = call.abi.steps;
    return 0;
  }
  last_ = steps >= 8 * progress.detour ? progress.detour : std::max(progress.detour, 4 * last_);
  lost_steps_ += last_;
  return last_;
}

void Detours::after_call(const Call& call) const {
  if (start_ != 0 && (2 * lost_steps_ > call.abi.steps ||
                      is_clearly_slower(call, double(now() - start_), call.abi.steps - first_step_))) {
    rest(call);
  } else if (call.kernel->calls_without_remedy > 0) {
    --call.kernel->calls_without_remedy;
  }
}

}  // namespace lambdajit
