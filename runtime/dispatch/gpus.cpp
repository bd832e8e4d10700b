#include "runtime/dispatch/gpus.hpp"

#include <llvm/ADT/ScopeExit.h>

#include <map>

#include "runtime/support/process.hpp"
#include "runtime/support/rank.hpp"

namespace lambdajit {
namespace {

constinit std::atomic<unsigned> started_in = absent;

}  // namespace

Gpu& Gpu::numbered(int index) {
  static Gpu own;  // Apart, as every large call asks for it.
  if (index < 0 || (index == 0 && this_rank().local_index == 0)) return own;
  const std::scoped_lock lock(runtime_mutex());
  static std::map<int, Gpu> others;
  const auto [entry, added] = others.try_emplace(index);
  if (added) entry->second.index = index;
  return entry->second;
}

bool Gpu::belongs_to_parent() const { return started_in != absent && started_in != fork_generation(); }

void Gpu::ask_to_start() {
  const std::scoped_lock lock(runtime_mutex());
  if (state != State::unasked || belongs_to_parent()) return;
  started_in = fork_generation();
  // The driver's exit handlers must not run while it starts, and a thread's destructors come before those.
  thread_local const llvm::scope_exit await_start([this] {
    if (!belongs_to_parent()) wait_for(*this);
  });
  start_job(*this, [this]() -> llvm::Expected<State> {
    if (belongs_to_parent()) return llvm::createStringError("the process has forked");
    if (llvm::Error error = cuda::Device::open(index).moveInto(device)) return error;
    return State::ready;
  });
}

const char* Gpu::require() {
  if (state == State::unasked) ask_to_start();
  if (!belongs_to_parent()) wait_for(*this);
  if (!belongs_to_parent() && state == State::ready) return nullptr;
  const std::string cause =
      belongs_to_parent() ? "this is a forked child, and CUDA was started in its parent" : failure;
  return intern("LAMBDAJIT_DEVICE=cuda" + (index >= 0 ? ":" + std::to_string(index) : "") +
                " cannot be met: " + cause);
}

}  // namespace lambdajit
