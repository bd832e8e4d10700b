#include "runtime/support/team.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <xmmintrin.h>

#include <atomic>
#include <thread>

#include "runtime/settings/scope.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/sanitizer.hpp"

namespace lambdajit {

namespace {

constexpr unsigned never = ~0U;
constinit std::atomic<unsigned> first_used_in = never;

}  // namespace

bool can_use_threads() { return first_used_in == never || first_used_in == fork_generation(); }

void on_threads(int threads, llvm::function_ref<void(int)> work) {
  if (threads <= 1 || !can_use_threads()) {
    for (int thread = 0; thread < threads; ++thread) work(thread);
    return;
  }
  if (first_used_in == never) first_used_in = fork_generation();
  const Scope* scope = current_scope();
  // A context of its own: the caller's cancellation must not skip steps, and its rounding mode must hold.
  tbb::task_group_context context(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
  char started = 0;
  char ended = 0;
  happens_before(&started);
  // Isolated, or a caller that holds a lock could pick up an outer task that wants the same lock.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(
        0, threads,
        [&](int thread) {
          happens_after(&started);
          const BorrowedScope inherited(scope);
          work(thread);
          happens_before(&ended);
        },
        tbb::static_partitioner(), context);
  });
  happens_after(&ended);
}

void run_pieces(std::int64_t count, int threads, llvm::function_ref<void(int, std::int64_t)> run) {
  std::atomic<std::int64_t> next = 0;
  on_threads(int(std::min<std::int64_t>(threads, count)), [&](int thread) {
    for (std::int64_t piece = next++; piece < count; piece = next++) run(thread, piece);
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
