#include "runtime/dispatch/gpus.hpp"

#include <llvm/ADT/ScopeExit.h>

#include <map>

#include "runtime/cuda/programs_use.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/rank.hpp"

namespace lambdajit {
namespace {

constinit std::atomic<unsigned> started_in = absent;

}  // namespace

Gpu& Gpu::numbered(int index) {
  static Gpu own;  // Apart, as every large call asks for it.
  if (index < 0 && !own.belongs_to_parent()) index = cuda::callers_device(false).value_or(index);
  if (index < 0 || (index == 0 && this_rank().local_index == 0)) return own;
  const std::scoped_lock lock(runtime_mutex());
  static std::map<int, Gpu> others;
  const auto [entry, added] = others.try_emplace(index);
  if (added) entry->second.index = index;
  return entry->second;
}

bool Gpu::belongs_to_parent() const { return started_in != absent && started_in != fork_generation(); }

void Gpu::await_at_exit(const Product& job) const {
  // A thread's destructors come before the exit handlers. Jobs run in order, so its last is all that counts.
  thread_local const Product* last = nullptr;
  thread_local const llvm::scope_exit await([this] {
    if (!belongs_to_parent()) wait_for(*last);
  });
  last = &job;
}

void Gpu::ask_to_start(bool is_forced) {
  // The program's own context shows that the device is this process's already.
  const bool may_take = is_forced || cuda::callers_device(false).has_value();
  const std::scoped_lock lock(runtime_mutex());
  if ((state != State::unasked && !(state == State::not_cached && may_take)) || belongs_to_parent()) return;
  started_in = fork_generation();
  await_at_exit(*this);
  start_job(*this, [this, may_take]() -> llvm::Expected<State> {
    if (belongs_to_parent()) return llvm::createStringError("the process has forked");
    if (llvm::Error error = cuda::Device::open(index).moveInto(device)) return error;
    if (device->is_exclusive && !may_take) return State::not_cached;
    if (llvm::Error error = cuda::Turn(*device).check()) return error;
    return State::ready;
  });
}

const char* Gpu::require() {
  while (state != State::ready && state != State::failed && !belongs_to_parent()) {
    ask_to_start(true);
    wait_for(*this);
    if (state == State::working) break;  // There is no thread for the job.
  }
  if (!belongs_to_parent() && state == State::ready) {
    const cuda::Turn turn(*device);
    cuda::await_default_streams();
    return nullptr;
  }
  const std::string cause =
      belongs_to_parent() ? "this is a forked child, and CUDA was started in its parent" : failure;
  return intern("LAMBDAJIT_DEVICE=cuda" + (index >= 0 ? ":" + std::to_string(index) : "") +
                " cannot be met: " + cause);
}

}  // namespace lambdajit
