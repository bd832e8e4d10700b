#include "runtime/dispatch/gpu_memory.hpp"

#include "runtime/cuda/programs_use.hpp"
#include "runtime/cuda/residence.hpp"
#include "runtime/dispatch/decision.hpp"
#include "runtime/dispatch/successor.hpp"
#include "runtime/support/program_state.hpp"

namespace lambdajit {

namespace {

// Apart, as it takes much stack.
[[gnu::noinline]] bool touches_gpu_memory(const lambdajit_call& given, const Settings& settings, int device) {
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
         cuda::find_resident(device, kernel.summary, evaluation).is_beyond_host;
}

}  // namespace

bool needs_gpu(const lambdajit_call& call, const Settings& settings) {
  if (settings.device != device::automatic || settings.error != nullptr || call.steps == 0 ||
      call.skeleton == lambdajit_in_order || call.skeleton >= lambdajit_parts) {
    return false;
  }
  const ProgramState program_state;
  const bool is_first =
      std::atomic_ref(call.kernel->state->runtime).load(std::memory_order_relaxed) == nullptr;
  const std::optional<int> device = cuda::callers_device(is_first);
  return device && touches_gpu_memory(call, settings, *device);
}

}  // namespace lambdajit
