#include "runtime/schedule/gpus.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <unistd.h>

#include <map>

#include "runtime/base/process.hpp"
#include "runtime/base/program_state.hpp"
#include "runtime/base/rank.hpp"
#include "runtime/schedule/callees/successor.hpp"
#include "runtime/schedule/jobs.hpp"

namespace lambdajit {
namespace {

constinit std::atomic<unsigned> started_in = absent;

}  // namespace

KnownGpu& KnownGpu::numbered(int index) {
  static KnownGpu own;  // Apart, as every large call asks for it.
  if (index < 0 && !own.belongs_to_parent()) index = Gpu::of_caller(false).value_or(index);
  if (index < 0 || (index == 0 && this_rank().local_index == 0)) return own;
  const std::scoped_lock lock(runtime_mutex());
  static std::map<int, KnownGpu> others;
  const auto [entry, added] = others.try_emplace(index);
  if (added) entry->second.index = index;
  return entry->second;
}

bool KnownGpu::belongs_to_parent() const { return started_in != absent && started_in != fork_generation(); }

bool KnownGpu::is_present() const {
  static const bool has_device_file = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
  return has_device_file || state == ready || state == put_off;
}

void KnownGpu::await_at_exit(const Job& job) const {
  // A thread's destructors come before the exit handlers. Jobs run in order, so its last is all that counts.
  thread_local const Job* last = nullptr;
  thread_local const llvm::scope_exit await([this] {
    if (!belongs_to_parent()) last->wait();
  });
  last = &job;
}

void KnownGpu::ask_to_start(bool is_forced) {
  // The program's own context shows that the device is this process's already.
  const bool may_take = is_forced || Gpu::of_caller(false).has_value();
  const std::scoped_lock lock(runtime_mutex());
  if ((state != unasked && !(state == put_off && may_take)) || belongs_to_parent()) return;
  started_in = fork_generation();
  await_at_exit(*this);
  start([this, may_take]() -> llvm::Expected<State> {
    if (belongs_to_parent()) return llvm::createStringError("the process has forked");
    if (llvm::Error error = Gpu::open(index).moveInto(device)) return error;
    if (device->is_exclusive && !may_take) return put_off;
    if (llvm::Error error = device->take_hold()) return error;
    return ready;
  });
}

const char* KnownGpu::require() {
  while (state != ready && state != failed && !belongs_to_parent()) {
    ask_to_start(true);
    wait();
    if (state == working) break;  // There is no thread for the job.
  }
  if (!belongs_to_parent() && state == ready) {
    device->await_program();
    return nullptr;
  }
  const std::string cause =
      belongs_to_parent() ? "this is a forked child, and CUDA was started in its parent" : failure;
  return intern("LAMBDAJIT_DEVICE=cuda" + (index >= 0 ? ":" + std::to_string(index) : "") +
                " cannot be met: " + cause);
}

bool needs_gpu(const lambdajit_call& call, const Settings& settings) {
  if (settings.device != device::automatic || settings.error != nullptr || call.steps == 0 ||
      !skeleton_of(call).has_steps) {
    return false;
  }
  const bool is_first =
      std::atomic_ref(call.kernel->state->runtime).load(std::memory_order_relaxed) == nullptr;
  const std::optional<int> callers = Gpu::of_caller(is_first);
  if (!callers) return false;
  const ProgramState program_state;
  lambdajit_call newest = call;
  newest.kernel = &newest_descriptor(*call.kernel);
  return Gpu::is_needed_by(newest, await_summary(newest, settings), *callers);
}

}  // namespace lambdajit
