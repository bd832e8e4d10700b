#include "runtime/support/team.hpp"

#include <llvm/ADT/SmallVector.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <xmmintrin.h>

#include <atomic>
#include <cfenv>
#include <thread>

#include "runtime/settings/scope.hpp"
#include "runtime/support/last_errno.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/sanitizer.hpp"
#include "runtime/support/workers.hpp"

namespace lambdajit {

namespace {

constexpr unsigned never = ~0U;
constinit std::atomic<unsigned> first_used_in = never;

}  // namespace

bool can_use_threads() { return first_used_in == never || first_used_in == fork_generation(); }

void on_threads(int threads, llvm::function_ref<void(int)> work) {
  if (threads > 1 && first_used_in == never) first_used_in = fork_generation();
  if (threads <= 1 || !can_use_threads() || start_workers() == 1) {
    for (int thread = 0; thread < threads; ++thread) work(thread);
    return;
  }
  const Scope* scope = current_scope();
  // A context of its own: the caller's cancellation must not skip steps, and its rounding mode must hold.
  tbb::task_group_context context(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
  llvm::SmallVector<char, 256> taken(threads);
  const pthread_t caller = pthread_self();
  std::atomic<int> raised = 0;
  char started = 0;
  char ended = 0;
  const auto take_part = [&](int) {
    happens_after(&started);
    // A thread takes the same part in every call if it can, and so finds its data in its cache.
    int part = tbb::this_task_arena::current_thread_index() % threads;
    while (std::atomic_ref(taken[part]).exchange(1, std::memory_order_relaxed) != 0)
      part = (part + 1) % threads;
    const BorrowedScope inherited(scope);
    if (pthread_self() != caller && std::fetestexcept(FE_ALL_EXCEPT) != 0) std::feclearexcept(FE_ALL_EXCEPT);
    work(part);
    raised.fetch_or(std::fetestexcept(FE_ALL_EXCEPT), std::memory_order_relaxed);
    happens_before(&ended);
  };
  happens_before(&started);
  // Isolated, or a caller that holds a lock could pick up an outer task that wants the same lock. The static
  // partitioner would leak the tasks that it mails to workers which never come.
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(0, threads, take_part, tbb::simple_partitioner(), context); });
  happens_after(&ended);
  _mm_setcsr(_mm_getcsr() | raised);  // The flags have the same bits there, and setting one does not trap.
}

void run_pieces(std::int64_t count, int threads, llvm::function_ref<void(int, std::int64_t)> run) {
  std::atomic<std::int64_t> next = 0;
  LastErrno last_errno;
  on_threads(int(std::min<std::int64_t>(threads, count)), [&](int thread) {
    for (std::int64_t piece = next++; piece < count; piece = next++)
      last_errno.watch(piece, [&] { run(thread, piece); });
  });
}

// Blocks start in order, so the one that a thread waits for is always running.
void run_chain(std::int64_t blocks, int threads,
               llvm::function_ref<void(lambdajit_phase, int, std::int64_t)> run) {
  constexpr int spins_before_yielding = 200;
  alignas(64) std::atomic<std::int64_t> turn = 0;
  run_pieces(blocks, threads, [&](int thread, std::int64_t block) {
    run(lambdajit_gather, thread, block);
    for (std::int64_t spins = 0; turn.load(std::memory_order_acquire) != block; ++spins) {
      spins < spins_before_yielding ? _mm_pause() : std::this_thread::yield();
    }
    happens_after(&turn);
    run(lambdajit_advance, thread, block);
    happens_before(&turn);
    turn.store(block + 1, std::memory_order_release);
    run(lambdajit_scatter, thread, block);
  });
}

}  // namespace lambdajit
