#include "runtime/support/process.hpp"

#include <pthread.h>

#include <set>

namespace lambdajit {
namespace {

constinit std::mutex runtime_lock;
constinit std::mutex compiler_lock;
constinit std::mutex texts_lock;
constinit unsigned generation = 0;

void unlock_all() {
  texts_lock.unlock();
  runtime_lock.unlock();
  compiler_lock.unlock();
}

[[gnu::constructor]] void prepare_for_forks() {
  pthread_atfork(
      [] {
        compiler_lock.lock();
        runtime_lock.lock();
        texts_lock.lock();
      },
      unlock_all,
      [] {
        ++generation;
        unlock_all();
      });
}

}  // namespace

std::mutex& runtime_mutex() { return runtime_lock; }
std::mutex& compiler_mutex() { return compiler_lock; }
unsigned fork_generation() { return generation; }

const char* intern(const std::string& text) {
  const std::scoped_lock lock(texts_lock);
  static std::set<std::string> texts;
  return texts.insert(text).first->c_str();
}

}  // namespace lambdajit
