#include "runtime/support/background.hpp"

#include <pthread.h>

#include <atomic>
#include <cfenv>
#include <deque>
#include <optional>

#include "runtime/support/guest.hpp"
#include "runtime/support/process.hpp"

namespace lambdajit::background {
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
    job();
    ++queue().finished;
    queue().finished.notify_all();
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

bool submit(std::function<void()> job) {
  if (!ensure_thread()) return false;
  queue().jobs.push_back(std::move(job));
  return true;
}

bool wait_until(llvm::function_ref<bool()> is_done) {
  while (true) {
    const int finished = queue().finished;
    if (is_done()) return true;
    if (const std::scoped_lock lock(runtime_mutex()); !ensure_thread()) return false;
    queue().finished.wait(finished);
  }
}

}  // namespace lambdajit::background
