#include "runtime/schedule/detours.hpp"

namespace lambdajit {

std::int64_t Detours::after_leg(const Call& call, const Task& task, const Progress& progress) {
  const std::int64_t steps = progress.done - task.begin;
  if (task.remedy != nullptr) journal_steps += steps;
  if (task.remedy != nullptr &&
      (progress.trouble == Progress::ties || progress.trouble == Progress::not_a_number))
    lost_steps_ = call.abi.steps;
  if (progress.trouble == Progress::full) return progress.detour;
  if (progress.trouble != Progress::stopped) return 0;
  last_ = steps >= 8 * progress.detour ? progress.detour : std::max(progress.detour, 4 * last_);
  lost_steps_ += last_;
  return last_;
}

void Detours::after_call(const Call& call) const {
  constexpr int calls_of_rest = 15;
  std::atomic<int>& rest = call.kernel->calls_without_remedy;
  if (2 * lost_steps_ > call.abi.steps && call.settings.jit != jit_mode::always) {
    rest = calls_of_rest;
  } else if (rest > 0) {
    --rest;
  }
}

}  // namespace lambdajit
