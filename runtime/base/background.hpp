// The one queue of jobs. Its thread exists only while there are some, and it alone runs the compiler, with a
// large stack and the default rounding mode whatever the caller has.
#pragma once

#include <llvm/Support/Error.h>

#include <atomic>
#include <functional>
#include <string>

#include "runtime/base/clock.hpp"

namespace lambdajit {

// Something that is made in the background. What it makes may be read, with no lock, once it is `ready`.
struct Job {
  // `put_off`: it would cost more than was allowed, and may be started again.
  enum State : std::uint8_t { unasked, working, put_off, ready, failed };

  // Call with the runtime mutex held. `work` gives the state to publish.
  void start(std::function<llvm::Expected<State>()> work);
  // Gives whether the work has ended.
  bool wait(std::int64_t deadline = never) const;

  std::atomic<State> state = unasked;
  std::string failure;
};

// For work that nobody waits for. Call with the runtime mutex held. False if there is no thread for it.
bool run_in_background(std::function<void()> work);

}  // namespace lambdajit
