#include "runtime/base/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <set>

#include "runtime/base/guest.hpp"

namespace lambdajit {
namespace {

constinit std::mutex runtime_lock;
constinit std::mutex texts_lock;
constinit unsigned generation = 0;
std::timed_mutex compiler_lock;
constinit bool compiler_was_busy = false;  // At the last fork.
constinit bool compiler_is_lost = false;

void unlock_all() {
  if (!compiler_was_busy) compiler_lock.unlock();
  texts_lock.unlock();
  runtime_lock.unlock();
}

// A fork waits only briefly for a job to end. Otherwise the child finds LLVM half way through it. It waits
// longer for the compiler to be loaded, since the child may need the dynamic loader itself.
[[gnu::constructor]] void prepare_for_forks() {
  pthread_atfork(
      [] {
        const Uncancellable uncancellable;
        for (int wait = 0; is_loading_compiler && wait < 200; ++wait) usleep(500);
        const bool is_idle = !compiler_is_lost && compiler_lock.try_lock_for(std::chrono::milliseconds(2));
        runtime_lock.lock();
        texts_lock.lock();
        compiler_was_busy = !is_idle;
      },
      unlock_all,
      [] {
        ++generation;
        compiler_is_lost = compiler_was_busy;
        unlock_all();
      });
}

}  // namespace

constinit std::atomic<bool> is_loading_compiler = false;

std::mutex& runtime_mutex() { return runtime_lock; }
std::timed_mutex& compiler_mutex() { return compiler_lock; }
bool can_compile() { return !compiler_is_lost; }
unsigned fork_generation() { return generation; }

const char* intern(const std::string& text) {
  const std::scoped_lock lock(texts_lock);
  static std::set<std::string> texts;
  return texts.insert(text).first->c_str();
}

}  // namespace lambdajit
