#include "runtime/dispatch/gpu_memory.hpp"

#include "runtime/cuda/programs_use.hpp"
#include "runtime/cuda/residence.hpp"
#include "runtime/dispatch/decision.hpp"
#include "runtime/dispatch/successor.hpp"
#include "runtime/support/program_errno.hpp"

namespace lambdajit {

bool needs_gpu(const lambdajit_call& given, const Settings& settings) {
  if (settings.device != device::automatic || settings.error != nullptr || given.steps == 0 ||
      given.skeleton == lambdajit_in_order || given.skeleton >= lambdajit_parts) {
    return false;
  }
  const ProgramErrno program_errno;
  const bool is_first =
      std::atomic_ref(given.kernel->state->runtime).load(std::memory_order_relaxed) == nullptr;
  const std::optional<int> device = cuda::callers_device(is_first);
  if (!device) return false;
  if (why_no_bitcode(*given.kernel) != nullptr) return cuda::mentions_device_memory(given);

  lambdajit_call call = given;
  call.kernel = &newest_descriptor(*given.kernel);
  Kernel& kernel = Kernel::of(*call.kernel);
  kernel.ask_for_summary(call, settings);
  if (kernel.analysis.state == State::working) wait_for(kernel.analysis);
  if (kernel.analysis.state != State::ready) return cuda::mentions_device_memory(call);
  bool reads_there = false;
  Evaluation evaluation(kernel.summary, call, 0, call.steps, [&](std::uintptr_t address, void*, std::size_t) {
    reads_there = reads_there || cuda::allocation_of(address);
    return false;
  });
  return (reads_there && evaluation.unreadable_slot != absent) ||
         cuda::find_resident(*device, kernel.summary, evaluation).is_beyond_host;
}

}  // namespace lambdajit
