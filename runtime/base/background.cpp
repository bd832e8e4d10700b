#include "runtime/base/background.hpp"

#include <pthread.h>

#include <cfenv>
#include <deque>
#include <optional>

#include "runtime/base/allocation.hpp"
#include "runtime/base/futex.hpp"
#include "runtime/base/guest.hpp"
#include "runtime/base/process.hpp"

namespace lambdajit {
namespace {

constexpr std::size_t stack_size = 64 << 20;

struct Queue {
  std::deque<std::function<void()>> jobs;
  std::optional<unsigned> running_in;  // The fork generation that has a thread.
  std::atomic<int> finished = 0;
};

Queue& queue() {
  static Queue instance;
  return instance;
}

void* work(void*) {
  pthread_setname_np(pthread_self(), "lambdajit");
  std::fesetenv(FE_DFL_ENV);
  while (true) {
    const std::scoped_lock busy(compiler_mutex());
    std::unique_lock lock(runtime_mutex());
    if (queue().jobs.empty()) {
      queue().running_in.reset();
      return nullptr;
    }
    const std::function<void()> job = std::move(queue().jobs.front());
    queue().jobs.pop_front();
    lock.unlock();
    try {
      job();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it was only for later runs.
    }
    ++queue().finished;
    wake_all(queue().finished);
  }
}

bool ensure_thread() {
  if (queue().running_in == fork_generation()) return true;
  const std::optional<pthread_t> thread =
      can_compile() ? start_thread(work, nullptr, stack_size) : std::nullopt;
  if (!thread) return false;
  pthread_detach(*thread);
  queue().running_in = fork_generation();
  return true;
}

}  // namespace

bool run_in_background(std::function<void()> work) {
  if (!ensure_thread()) return false;
  queue().jobs.push_back(std::move(work));
  return true;
}

void Job::start(std::function<llvm::Expected<State>()> work) {
  const bool started = run_in_background([this, work = std::move(work)] {
    State reached = failed;
    try {
      if (llvm::Error error = work().moveInto(reached)) failure = llvm::toString(std::move(error));
    } catch (const std::bad_alloc&) {
      failure = out_of_memory;
    }
    state = reached;
  });
  // The work cannot begin until the caller lets go of the mutex.
  if (!started)
    failure = can_compile() ? "no thread could be started for the compiler"
                            : "this process was forked while the compiler was at work";
  state = started ? working : failed;
}

bool Job::wait(std::int64_t deadline) const {
  while (true) {
    const int finished = queue().finished;
    if (state != working) return true;
    if (const std::scoped_lock lock(runtime_mutex()); now() >= deadline || !ensure_thread()) return false;
    sleep_while(queue().finished, finished, deadline);
  }
}

}  // namespace lambdajit
