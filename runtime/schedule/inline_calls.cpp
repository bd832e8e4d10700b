#include "runtime/schedule/inline_calls.hpp"

namespace lambdajit {
namespace {

// One call in this many is timed: at first, and once they have stayed so short that timing shows.
constexpr int untimed_calls = 32, most_untimed_calls = 256;
// Up to this, planning a call would be a noticeable part of it.
constexpr std::int64_t longest_untimed_call = 30 * microsecond;

std::int64_t load(std::int64_t& word) { return std::atomic_ref(word).load(std::memory_order_relaxed); }
void store(std::int64_t& word, std::int64_t value) {
  if (load(word) != value) std::atomic_ref(word).store(value, std::memory_order_relaxed);
}

// An earlier release's has no `sampled_below`.
bool is_current(const Call& call) { return call.embedded.version == lambdajit_abi_version; }

}  // namespace

void allow_inline_calls(const Call& call, std::int64_t own_time) {
  if (Kernel::of(call.embedded).has_met_gpu_memory) return;
  lambdajit_kernel_state& state = *call.embedded.state;
  const std::int64_t steps = call.abi.steps;
  if (is_bounded(*call.abi.kernel)) {
    constexpr std::int64_t short_sort = 64;
    double per_step = cost::least_per_step(*call.abi.kernel, call.skeleton, short_sort);
    const Speed& measured = call.kernel->own.speed;
    if (measured.is_measured() && !call.skeleton.is_n_log_n)
      per_step = std::min(per_step, measured.per_step());
    store(state.inline_below,
          std::max(load(state.inline_below), 1 + std::int64_t(cost::inline_time / per_step)));
  }
  if (!is_current(call)) return;
  if (own_time < longest_untimed_call) {
    // No larger than a size that was timed, since a step's loops often grow with the size.
    store(state.sampled_below, std::max(load(state.sampled_below), steps + 1));
    const int period = double(own_time) < cost::inline_time
                           ? 2 * call.kernel->sampling_period.load(std::memory_order_relaxed)
                           : 0;
    call.kernel->sampling_period.store(std::clamp(period, untimed_calls, most_untimed_calls),
                                       std::memory_order_relaxed);
    store(state.credit, call.kernel->sampling_period - 1);
  } else {
    if (call.abi.steps < load(state.sampled_below)) call.kernel->sampling_period = 0;
    store(state.sampled_below, std::min(load(state.sampled_below), steps));
  }
}

void withdraw_inline_calls(const Call& call) {
  Kernel::of(call.embedded).has_met_gpu_memory = true;
  store(call.embedded.state->inline_below, 1);
  if (is_current(call)) store(call.embedded.state->sampled_below, 0);
}

std::int64_t calls_that_it_stands_for(const Call& call) {
  lambdajit_kernel_state& state = *call.embedded.state;
  const bool was_sampled =
      is_current(call) && call.abi.steps < load(state.sampled_below) && load(state.credit) < 0;
  return was_sampled ? std::max(call.kernel->sampling_period.load(), 1) : 1;
}

}  // namespace lambdajit
