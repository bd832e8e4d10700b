#include "runtime/device/team.hpp"

#include <llvm/ADT/SmallVector.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <xmmintrin.h>

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <clocale>

#include "runtime/base/futex.hpp"
#include "runtime/base/process.hpp"
#include "runtime/device/workers.hpp"
#include "runtime/model/scope.hpp"

// ThreadSanitizer cannot see how oneTBB or the runtime order their threads, so it is told. Otherwise it
// would report races in a right program.
// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* token);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* token);
// NOLINTEND(bugprone-reserved-identifier)

namespace lambdajit {
namespace {

// All that a thread did before this happens before all that another does after `happens_after(token)`.
void happens_before(void* token) {
  if (__tsan_release != nullptr) __tsan_release(token);
}

void happens_after(void* token) {
  if (__tsan_acquire != nullptr) __tsan_acquire(token);
}

// Each thread has its own `errno`. This leaves in the caller's what pieces that ran in order would have.
class LastErrno {
 public:
  LastErrno() = default;
  LastErrno(const LastErrno&) = delete;
  LastErrno& operator=(const LastErrno&) = delete;
  ~LastErrno() { errno = last_ != 0 ? int(last_ & value_mask) : before_; }

  template <class Run>
  void watch(std::int64_t piece, Run run) {
    errno = 0;
    run();
    if (errno == 0) return;
    const std::uint64_t own = std::uint64_t(piece) * (value_mask + 1) + (errno & value_mask);
    for (std::uint64_t last = last_; last < own && !last_.compare_exchange_weak(last, own);) {
    }
  }

 private:
  static constexpr std::uint64_t value_mask = 0xffff;

  const int before_ = errno;
  std::atomic<std::uint64_t> last_ = 0;
};

// Also the global one: `setlocale` leaves other threads with the character tables of the locale before.
class BorrowedLocale {
 public:
  BorrowedLocale(locale_t lent, bool is_worker) : own_(is_worker ? uselocale(lent) : nullptr) {}
  BorrowedLocale(const BorrowedLocale&) = delete;
  BorrowedLocale& operator=(const BorrowedLocale&) = delete;
  ~BorrowedLocale() { uselocale(own_); }

 private:
  locale_t own_;
};

class alignas(64) Turns {
 public:
  // The block before takes about as long as this one has since `start`. False if the wait was far longer.
  bool await(std::int64_t block, std::int64_t start) {
    constexpr std::int64_t longest_spin = 100 * microsecond, time_slice = millisecond;
    const auto is_due = [&] { return turn_.load(std::memory_order_acquire) == int(block); };
    const std::int64_t arrival = is_due() ? 0 : now();
    while (!is_due() && now() < arrival + longest_spin) _mm_pause();
    for (int seen = turn_; seen != int(block); seen = turn_) {
      ++sleepers_;
      sleep_while(turn_, seen);
      --sleepers_;
    }
    happens_after(&turn_);
    return arrival == 0 || now() - arrival < std::max(time_slice, 8 * (arrival - start));
  }

  void pass() {
    happens_before(&turn_);
    ++turn_;
    if (sleepers_ != 0) wake_all(turn_);
  }

 private:
  std::atomic<int> turn_ = 0, sleepers_ = 0;
};

// Starting the workers takes milliseconds. Pieces that are short enough need not wait for it.
bool goes_ahead(std::int64_t pieces, int threads) { return pieces >= 8 * threads && is_starting_workers(); }

constexpr unsigned unused = ~0U;
constinit std::atomic<unsigned> first_used_in = unused;

}  // namespace

bool can_use_threads() { return first_used_in == unused || first_used_in == fork_generation(); }

void on_threads(int threads, llvm::function_ref<void(int)> work) {
  if (threads > 1 && first_used_in == unused) first_used_in = fork_generation();
  if (threads <= 1 || !can_use_threads() || start_workers() == 1) {
    for (int thread = 0; thread < threads; ++thread) work(thread);
    return;
  }
  const Scope* scope = current_scope();
  // A context of its own: the caller's cancellation must not skip steps, and its rounding mode must hold.
  tbb::task_group_context context(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
  llvm::SmallVector<char, 256> taken(threads);
  const pthread_t caller = pthread_self();
  const locale_t callers_locale = uselocale(nullptr);
  const int news = FE_ALL_EXCEPT & ~std::fetestexcept(FE_ALL_EXCEPT);  // Clearing a flag is slow.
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
    const BorrowedLocale same_locale(callers_locale, pthread_self() != caller);
    if (pthread_self() != caller && std::fetestexcept(news) != 0) std::feclearexcept(news);
    work(part);
    if (const int own = std::fetestexcept(news)) raised.fetch_or(own, std::memory_order_relaxed);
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

void run_pieces(std::int64_t count, int threads, RunPiece run) {
  std::atomic<std::int64_t> next = 0;
  LastErrno last_errno;
  for (; next < count && goes_ahead(count, threads); ++next) last_errno.watch(next, [&] { run(0, next); });
  on_threads(int(std::min<std::int64_t>(threads, count - next)), [&](int thread) {
    for (std::int64_t piece = next++; piece < count; piece = next++)
      last_errno.watch(piece, [&] { run(thread, piece); });
  });
}

std::int64_t run_pieces_in_shares(std::int64_t count, int threads, RunPiece run) {
  struct alignas(128) Share {  // Processors fetch lines in pairs.
    std::int64_t next, end;
  };
  threads = int(std::min<std::int64_t>(threads, count));
  llvm::SmallVector<Share, 32> shares;
  for (int k = 0; k < threads; ++k) shares.push_back({count * k / threads, count * (k + 1) / threads});
  std::atomic<std::int64_t> busy = 0;
  LastErrno last_errno;
  on_threads(threads, [&](int thread) {
    const std::int64_t start = now();
    for (int k = 0; k < threads; ++k) {
      Share& share = shares[(thread + k) % threads];
      const std::atomic_ref next(share.next);
      while (next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t piece = next.fetch_add(1, std::memory_order_relaxed);
        if (piece < share.end) last_errno.watch(piece, [&] { run(thread, piece); });
      }
    }
    busy.fetch_add(now() - start, std::memory_order_relaxed);
  });
  return busy;
}

// Blocks start in order, so the one that a thread waits for has started. On a busy machine its thread may
// have lost its core, and would lose it again and again. So after one long wait the caller goes on alone.
void run_chain(std::int64_t blocks, int threads,
               llvm::function_ref<void(lambdajit_phase, int, std::int64_t)> run,
               const std::atomic<bool>* is_over) {
  Turns turns;
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> is_crowded = false;
  const pthread_t caller = pthread_self();
  LastErrno last_errno;
  const auto run_next = [&](int thread) {
    const std::int64_t block = is_over != nullptr && *is_over ? blocks : next++;
    if (block >= blocks) return false;
    last_errno.watch(block, [&] {
      const std::int64_t start = now();
      run(lambdajit_gather, thread, block);
      if (!turns.await(block, start)) is_crowded = true;
      run(lambdajit_advance, thread, block);
      turns.pass();
      run(lambdajit_scatter, thread, block);
    });
    return true;
  };
  while (goes_ahead(blocks, threads)) {
    if (!run_next(0)) return;
  }
  on_threads(int(std::min<std::int64_t>(threads, blocks)), [&](int thread) {
    while ((!is_crowded.load(std::memory_order_relaxed) || pthread_self() == caller) && run_next(thread)) {
    }
  });
}

}  // namespace lambdajit
