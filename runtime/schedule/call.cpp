#include "runtime/schedule/call.hpp"

#include <llvm/Support/MathExtras.h>

#include "runtime/schedule/callees/successor.hpp"
#include "runtime/schedule/detours.hpp"
#include "runtime/schedule/resident/arrays.hpp"

namespace lambdajit {

Call::Call(const lambdajit_call& given, const Settings& settings, const Surroundings& surroundings)
    : abi(given),
      settings(settings),
      skeleton(skeleton_of(given)),
      surroundings(surroundings),
      embedded(*given.kernel),
      forced_gpu(settings.device == device::cuda ? &KnownGpu::numbered(settings.cuda_index) : nullptr) {}

void Call::refresh() {
  abi.kernel = &newest_descriptor(embedded);
  Kernel* newest = &Kernel::of(*abi.kernel);
  if (std::exchange(kernel, newest) != newest) has_seen_callees = false;
  bound = nullptr;
  if (surroundings.resident != nullptr) bytes_on_gpu = surroundings.resident->prepare(abi, settings);
}

// A scan takes about as long as a cheap call, so one that does not lead to the GPU is seldom repeated.
bool Call::is_scan_worth_it() const {
  constexpr int tries = 8, period = 512;
  if (!gpu_failure.empty() || !gains_by_scanning(kernel->summary)) return false;
  if (forced_gpu != nullptr) return true;
  if (settings.device != device::automatic || surroundings.resident == nullptr ||
      surroundings.bound != nullptr)
    return false;
  return surroundings.resident->holds_data() ||
         (KnownGpu::numbered(settings.cuda_index).state == Job::ready &&
          kernel->chances_to_scan++ % period < tries);
}

void Call::bind() {
  const bool is_known = surroundings.bound != nullptr && &surroundings.bound->summary == &kernel->summary &&
                        done == 0 && forced_gpu == nullptr && gpu_failure.empty();
  const auto scan = [&](const Column& column) {
    return surroundings.resident != nullptr ? surroundings.resident->scan(column) : scan_column(column);
  };
  bound = is_known ? surroundings.bound
                   : &own_bound_.emplace(kernel->summary, abi, done, abi.steps,
                                         forced_gpu != nullptr ? forced_gpu->device.get() : nullptr,
                                         is_scan_worth_it() ? ColumnScanner(scan) : ColumnScanner(),
                                         &kernel->last_proof);
  const bool may_have_remedy = trouble == Progress::none && settings.device != device::serial &&
                               !surroundings.is_proven && !surroundings.is_stage &&
                               is_remedy_worth_trying(*this);
  remedy = may_have_remedy ? find_remedy(*bound, abi, steps_left()) : Remedy();
  if (forced_gpu != nullptr && !remedy.commutes) remedy = {};
}

bool Call::proof_needs_compiled_code() const {
  return has_remedy() || !kernel->summary.cells.empty() || skeleton.rule == Skeleton::same_walk ||
         (skeleton.has_comparator() && kernel->summary.key.is_floating);
}

bool Call::may_block() const {
  return abi.policy == lambdajit_par && skeleton.is_sliceable && !surroundings.is_proven && !has_remedy() &&
         (abi.kernel->flags & lambdajit_kernel_may_block) != 0 &&
         !(bound != nullptr && (verdict().stable == Stable::all || verdict().survives_effects));
}

std::int64_t Call::fixed_grain() const {
  constexpr std::int64_t exact_pieces = 256;
  if (!skeleton.sums || settings.math != math_mode::exact) return 0;
  if (skeleton.is_sliceable) return llvm::divideCeilSigned(abi.steps, exact_pieces);
  return abi.policy >= lambdajit_unseq ? lambdajit_scan_block : std::int64_t{0};
}

double Call::time_per_step(const Version& version) const {
  if (version.speed.is_measured()) return version.speed.per_step();
  for (const Version* other : {&kernel->built, &kernel->own}) {
    if (version.kind > other->kind && other->speed.is_measured()) return other->speed.per_step();
  }
  return is_bounded(*abi.kernel) ? cost::least_per_step(*abi.kernel, skeleton, abi.steps) : 0;
}

}  // namespace lambdajit
