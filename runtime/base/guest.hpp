// The runtime is a guest in the program's process. These keep the program from noticing it.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <pthread.h>
#include <sched.h>

#include <optional>

#include "runtime/base/span.hpp"

namespace lambdajit {

// No algorithm is a cancellation point, and reading a file or joining a thread would be one.
class Uncancellable {
 public:
  Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~Uncancellable() { pthread_setcancelstate(before_, nullptr); }
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

// As they were when the runtime was loaded, before the program could pin a thread.
const cpu_set_t& cores_of_process();

// Empty if it is unknown.
Span stack_of_this_thread();

// Nothing on another stack than the thread's own, such as a fibre's.
std::optional<std::int64_t> stack_left();

// Every thread's stack also holds the program's `thread_local`s.
std::size_t thread_local_size();

// A thread that takes none of the program's signals, and neither the caller's cores nor its priority.
std::optional<pthread_t> start_thread(void* (*run)(void*), void* data, std::size_t stack_size);

// Runs `work` on such a thread and waits for it. Gives whether there was one. `work` must not throw.
bool run_apart(llvm::function_ref<void()> work);

// The same, where the files that `work` opens are out of reach of the program, which may close any
// descriptor. A lack of memory only ends the work.
void with_own_descriptors(llvm::function_ref<void()> work);

// Whether a function is the C or the C++ library's own, rather than one that takes its place.
bool is_in_system_library(std::uintptr_t function);

}  // namespace lambdajit
