#include "runtime/device/workers.hpp"

#include <sys/resource.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "runtime/base/futex.hpp"
#include "runtime/base/guest.hpp"

namespace lambdajit {
namespace {

// An element gets as much stack as the first caller or the main thread has, within these bounds.
constexpr std::size_t least_stack = 8 << 20, most_stack = 256 << 20;

constinit std::atomic<int> team_size = 0;
constinit std::atomic<bool> has_started = false;
constinit thread_local WorkerStart* own_start = nullptr;

std::size_t stack_for_elements() {
  rlimit main_thread{};
  getrlimit(RLIMIT_STACK, &main_thread);
  return std::clamp<std::size_t>(std::max<std::size_t>(main_thread.rlim_cur, stack_of_this_thread().size()),
                                 least_stack, most_stack);
}

// By trying: limits on threads, on address space and on a control group's tasks all count.
int startable_threads(int wanted, std::size_t stack_size) {
  std::shared_mutex gate;
  std::unique_lock closed(gate);
  const auto pass_gate = [](void* data) -> void* {
    const std::shared_lock open(*static_cast<std::shared_mutex*>(data));
    return nullptr;
  };
  std::vector<pthread_t> started;
  started.reserve(wanted);
  while (std::ssize(started) < wanted) {
    const std::optional<pthread_t> thread = start_thread(pass_gate, &gate, stack_size);
    if (!thread) break;
    started.push_back(*thread);
  }
  closed.unlock();
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  return int(started.size());
}

// Workers inherit from the thread that starts them, and each task holds one until all have come.
void summon(int threads) {
  std::atomic<int> arrived = 0;
  const std::int64_t deadline = now() + 5 * millisecond;  // The program's own tasks may keep some busy.
  tbb::parallel_for(
      0, threads,
      [&](int) {
        if (++arrived == threads) wake_all(arrived);
        for (int seen = arrived; seen < threads && now() < deadline; seen = arrived)
          sleep_while(arrived, seen, deadline);
      },
      tbb::simple_partitioner());
}

int start_all(std::size_t stack_size) {
  using Control = tbb::global_control;
  const int workers = tbb::this_task_arena::max_concurrency() - 1;
  // One more, as a thread that has just been joined may still count against a limit.
  const int possible = startable_threads(workers + 1, stack_size) - 1;
  if (possible < 1 && workers > 0) return 1;
  // Never destroyed. Without the first, the workers would end with this thread.
  [[maybe_unused]] static const auto* scheduler = new tbb::task_scheduler_handle(tbb::attach());
  [[maybe_unused]] static const Control* stacks =
      new Control(Control::thread_stack_size, stack_size + thread_local_size());
  [[maybe_unused]] static const Control* limit =
      possible < workers ? new Control(Control::max_allowed_parallelism, possible + 1) : nullptr;
  summon(std::min<int>(possible + 1, int(Control::active_value(Control::max_allowed_parallelism))));
  return possible < workers ? possible + 1 : std::numeric_limits<int>::max();
}

}  // namespace

int started_threads() { return team_size; }

void WorkerStart::begin() {
  // Nobody waits for another's start: oneTBB calls the program's `operator new`, which may call an algorithm.
  if (int unstarted = 0; team_size != 0 || !team_size.compare_exchange_strong(unstarted, 1)) return;
  const auto start = [](void* stack_size) -> void* {
    try {
      team_size = start_all(reinterpret_cast<std::size_t>(stack_size));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller's thread remains.
    }
    has_started = true;
    return nullptr;
  };
  thread_ = start_thread(start, reinterpret_cast<void*>(stack_for_elements()), 512 << 10);
  if (thread_) own_start = this;
}

bool WorkerStart::is_under_way() const { return thread_ && !has_started; }

void WorkerStart::finish() {
  if (!thread_) return;
  own_start = nullptr;
  const Uncancellable uncancellable;
  pthread_join(*std::exchange(thread_, std::nullopt), nullptr);
}

bool is_starting_workers() { return own_start != nullptr && own_start->is_under_way(); }

int start_workers() {
  if (own_start != nullptr) own_start->finish();
  if (team_size == 0) WorkerStart().begin();
  return team_size;
}

}  // namespace lambdajit
