#include "runtime/region/implicit.hpp"

#include <llvm/Support/SaveAndRestore.h>
#include <malloc.h>

#include <cerrno>

#include "runtime/base/guest.hpp"
#include "runtime/base/log.hpp"
#include "runtime/proof/mappings.hpp"
#include "runtime/region/messages.hpp"
#include "runtime/region/onlookers.hpp"
#include "runtime/region/queue.hpp"
#include "runtime/schedule/execute.hpp"

int lambdajit_waiting_threads = 0;
__thread bool lambdajit_is_waiting = false;

namespace lambdajit::region {
namespace {

// Opening takes about 10 us, and fusing gains only on arrays beyond a core's cache.
constexpr std::int64_t fewest_steps = 1 << 18, fewest_steps_on_gpu = 1024;
constexpr int calls_to_rest = 63;
// A meeting takes about 20 ns, so host code that goes on for long had better not have any.
constexpr int most_meetings = 1 << 10, most_meetings_with_gpu_data = 1 << 16;
constexpr int meetings_for_a_copy = 256;

struct Implicit {
  Kernel& first;
  Queue queue;
  int meetings = 0;  // Since the last call.
  bool has_used_gpu = false;
};

constinit thread_local Implicit* open = nullptr;
constinit thread_local bool is_busy = false;

// The program's own code runs inside the runtime too, and must meet nothing there.
class Busy {
 public:
  Busy() { is_busy = true, lambdajit_is_waiting = false; }
  ~Busy() { is_busy = false, lambdajit_is_waiting = open != nullptr; }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
};

// The program has gone on as if its calls had succeeded, so nobody is left to tell.
void insist_on_success(const char* error) {
  if (error == nullptr) return;
  log(log_level::warning, std::string(error) + "; set LAMBDAJIT_DEFER=off to get this as an exception");
  std::abort();
}

void close() {
  const llvm::SaveAndRestore kept(errno);
  const std::unique_ptr<Implicit> ending(std::exchange(open, nullptr));
  std::atomic_ref(lambdajit_waiting_threads).fetch_sub(1, std::memory_order_relaxed);
  ending->queue.settle(all_memory);
  insist_on_success(ending->queue.take_error());
  if (!ending->queue.has_fused() && !ending->has_used_gpu)
    ending->first.calls_without_waiting = calls_to_rest;
}

void close_if_idle() {
  const ResidentArrays& resident = open->queue.resident();
  open->has_used_gpu = open->has_used_gpu || resident.holds_data() || resident.account.pays();
  if (open->queue.is_empty() && !resident.holds_data() && !resident.account.is_open()) close();
}

// Any meeting may have to plan and run what waits, below a frame of up to half this size. A fibre's stack is
// like any other memory, and no fence would guard the locals on it.
bool has_room() { return stack_left() > (1 << 20); }

bool is_worth_opening(const lambdajit_call& call, const Settings& settings) {
  if (settings.device == device::cuda) return KnownGpu::numbered(settings.cuda_index).require() == nullptr;
  if (settings.jit == jit_mode::always) return true;
  if (call.steps < fewest_steps_on_gpu) return false;
  if (settings.device == device::automatic && KnownGpu::numbered(settings.cuda_index).state == Job::ready)
    return true;
  if (call.steps < fewest_steps || call.skeleton != lambdajit_map) return false;
  std::atomic<int>& rest = Kernel::of(*call.kernel).calls_without_waiting;
  return rest.load(std::memory_order_relaxed) <= 0 || rest.fetch_sub(1, std::memory_order_relaxed) <= 0;
}

bool may_open(const lambdajit_call& call, const Settings& settings, const void* caller) {
  if (!settings.defer || settings.jit == jit_mode::off || settings.device == device::serial ||
      settings.error != nullptr || call.part_of != nullptr || why_no_bitcode(*call.kernel) != nullptr)
    return false;
  const llvm::SaveAndRestore kept(errno);
  if (!is_worth_opening(call, settings)) return false;
  if (is_inside_fenced_code(caller) && has_room() && !may_be_looked_at()) return true;
  Kernel::of(*call.kernel).calls_without_waiting = calls_to_rest;
  return false;
}

const char* why_noticeable(const Recorded& call) {
  const Summary& summary = call.kernel.summary;
  const auto traps = [&](NodeId divisor) {
    const std::uint64_t value = call.bound->evaluation.value(divisor);
    return value == 0 || value == ~std::uint64_t{0} >> (64 - summary.nodes[divisor].width);
  };
  if (summary.may_abort || llvm::any_of(summary.divisors, traps)) return "it may abort or trap";
  if ((call.call.kernel->flags & lambdajit_kernel_sets_errno) != 0) return "it may set `errno`";
  for (const Touch& touch : call.touches) {
    if (touch.span().overlaps(stack_of_this_thread())) return "it uses an array on the stack";
    if (is_in_shared_mapping(touch.span())) return "it uses a shared mapping";
  }
  return nullptr;
}

bool can_allocate(std::int64_t bytes) {
  void* volatile trial = std::malloc(bytes);
  std::free(trial);
  return trial != nullptr;
}

// The first time, this thread may have to learn of what another has written while it initialised the static.
bool has_passed_before(const char* guard) {
  static constinit thread_local std::array<const char*, 64> passed{};
  static constinit thread_local std::size_t next = 0;
  if (__atomic_load_n(guard, __ATOMIC_ACQUIRE) == 0) return false;
  if (llvm::is_contained(passed, guard)) return true;
  passed[next++ % passed.size()] = guard;
  return false;
}

bool prepare_string(Queue& queue, Span growth) {
  queue.settle({growth.low, growth.low + std::int64_t(sizeof(std::string))});
  const auto& text = *reinterpret_cast<const std::string*>(growth.low);
  const auto start = reinterpret_cast<std::int64_t>(text.data()), room = std::int64_t(text.capacity()) + 1;
  queue.settle({start, start + room});
  return growth.high >= growth.low && growth.size() < 1 << 30 && has_system_allocator() &&
         can_allocate(2 * (room + growth.size()));
}

// False if it takes a full fence.
bool prepare_for(lambdajit_meeting meeting, Span place, const void* library) {
  Queue& queue = open->queue;
  auto* const address = reinterpret_cast<void*>(place.low);
  if (meeting >= lambdajit_meet_library && !is_in_system_library(reinterpret_cast<std::uintptr_t>(library)))
    return false;
  if (meeting == lambdajit_meet_send || meeting == lambdajit_meet_receive) {
    const std::optional<Span> bytes = bytes_of_message(place.low, place.high - place.low, library);
    return bytes && prepare_for(meeting == lambdajit_meet_send ? lambdajit_meet_read : lambdajit_meet_write,
                                *bytes, nullptr);
  }
  if (meeting == lambdajit_meet_read || meeting == lambdajit_meet_write) {
    if (place.high < place.low) return false;
    if (queue.resident().holds(place)) open->meetings += meetings_for_a_copy;
  }
  switch (meeting) {
    case lambdajit_meet_send:
    case lambdajit_meet_receive:
    case lambdajit_meet_anything: return false;
    case lambdajit_meet_read: queue.show(place); return true;
    case lambdajit_meet_write: queue.settle(place); return true;
    case lambdajit_meet_call: return has_fences(address);
    case lambdajit_meet_return: return is_inside_fenced_code(address);
    case lambdajit_meet_clock: queue.run(); return true;
    case lambdajit_meet_ranks: queue.run(); return !may_have_windows();
    case lambdajit_meet_guard: return has_passed_before(static_cast<const char*>(address));
    case lambdajit_meet_library: return true;
    case lambdajit_meet_allocation: return has_system_allocator() && can_allocate(place.high - place.low);
    case lambdajit_meet_release:
      if (!has_system_allocator()) return false;
      place.high = place.low + std::int64_t(malloc_usable_size(address));
      queue.discard(place);
      queue.settle(place);
      return true;
    case lambdajit_meet_stream: return is_plain_stream(address);
    case lambdajit_meet_string: return prepare_string(queue, place);
  }
  return false;
}

}  // namespace

const char* submit_implicitly(const lambdajit_call& call, const Settings& settings, const void* caller) {
  if (is_busy) return run_call(call, settings).error;
  if (!skeleton_of(call).has_steps || !settings.defer) {
    meet(lambdajit_meet_anything, {}, nullptr);
    return run_call(call, settings).error;
  }
  if (open == nullptr) {
    if (!may_open(call, settings, caller)) return run_call(call, settings).error;
    open = new Implicit{Kernel::of(*call.kernel)};
    std::atomic_ref(lambdajit_waiting_threads).fetch_add(1, std::memory_order_relaxed);
  }
  const Busy busy;
  const char* error = nullptr;
  try {
    lambdajit_call fenced = call;
    fenced.flags |= lambdajit_call_has_fences;
    error = open->queue.submit(fenced, settings, why_noticeable);
  } catch (...) {
    close();
    throw;
  }
  open->meetings = 0;
  // No fence guards the stack, nor what another process can see.
  const llvm::SaveAndRestore kept(errno);
  open->queue.resident().settle(stack_of_this_thread());
  open->queue.resident().settle_where(is_in_shared_mapping);
  error != nullptr ? close() : close_if_idle();
  return error;
}

void meet(lambdajit_meeting meeting, Span place, const void* library) noexcept {
  if (!lambdajit_is_waiting) return;
  const Busy busy;
  const llvm::SaveAndRestore kept(errno);
  const int most = open->queue.resident().holds_data() ? most_meetings_with_gpu_data : most_meetings;
  if (++open->meetings > most || !has_room() || !prepare_for(meeting, place, library)) return close();
  insist_on_success(open->queue.take_error());
  close_if_idle();
}

}  // namespace lambdajit::region
