#include "runtime/schedule/cost.hpp"

#include <cmath>

#include "runtime/device/load_compiler.hpp"

namespace lambdajit::cost {
namespace {

constexpr double per_instruction = 0.12;
constexpr double misprediction = 5;
// A fork and join takes about 2 us while the workers are awake, and they stay so for a short while.
constexpr double for_a_waking_thread = 5 * microsecond, for_a_sleeping_thread = 60 * microsecond;
constexpr std::int64_t time_awake = 200 * microsecond;

constinit std::atomic<std::int64_t> last_demand = 0;

constexpr double share_of_all_calls = 0.01;
// So that the first bet need not wait for long.
constexpr double overdraft = 50 * millisecond;
constinit std::atomic<std::int64_t> credit = 0, held = 0, in_calls = 0;

double loading_compiler() { return is_compiler_loaded() ? 0 : 3 * millisecond; }

}  // namespace

double least_per_step(const lambdajit_kernel& descriptor, const Skeleton& skeleton, std::int64_t steps) {
  const double time = per_instruction * double(descriptor.cost + 1);
  return skeleton.is_n_log_n ? (time + misprediction / 2) * std::log2(double(steps + 1)) : time;
}

double analysing() { return loading_compiler() + 500 * microsecond; }
double loading_code() { return loading_compiler() + 300 * microsecond; }

// A triad takes 16 ms on Zen 4, and miniBUDE's nested loops 40 to 100 ms. A solver's step of 800 instructions
// takes 110 ms on Zen 3. A far higher count is mostly that of a long copy.
double compiling(const lambdajit_kernel& descriptor, int vectors_in_flight) {
  const double straight = 8 * millisecond + 400 * double(descriptor.bitcode_size);
  const bool has_loops = (descriptor.flags & lambdajit_kernel_unbounded) != 0;
  const double by_length = 130 * microsecond * double(std::min<std::uint64_t>(descriptor.cost, 2000));
  return loading_compiler() + std::max(straight * std::max(has_loops ? 4 : 1, vectors_in_flight), by_length);
}

double work_for_a_thread(double work) {
  const bool matters = work >= 2 * for_a_waking_thread;
  return matters && now() - last_demand.load(std::memory_order_relaxed) > time_awake ? for_a_sleeping_thread
                                                                                     : for_a_waking_thread;
}

void note_call(double time, double gain) {
  in_calls.fetch_add(std::int64_t(time), std::memory_order_relaxed);
  credit.fetch_add(std::int64_t(share_of_all_calls * time + std::max(gain, 0.0) / 2),
                   std::memory_order_relaxed);
}

void note_compiling(double time) { credit.fetch_sub(std::int64_t(time), std::memory_order_relaxed); }

void begin_compiling(double price) { held += std::int64_t(price); }
void end_compiling(double price) { held -= std::int64_t(price); }
bool is_compiling() { return held != 0; }

bool can_process_afford(double price, double coming, bool is_leading) {
  return double(credit - held) + 5 * likely_gain * coming + (is_leading ? overdraft : 0) >= price;
}

std::int64_t time_in_calls() { return in_calls.load(std::memory_order_relaxed); }

bool has_had_demand_for_threads() { return last_demand.load(std::memory_order_relaxed) != 0; }

void note_demand_for_threads() { last_demand.store(now(), std::memory_order_relaxed); }

}  // namespace lambdajit::cost
