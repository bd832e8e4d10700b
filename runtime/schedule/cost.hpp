// The one cost model: what things take, and when they are worth it. Times are those of one core.
#pragma once

#include <algorithm>
#include <atomic>

#include "runtime/base/clock.hpp"
#include "runtime/model/skeleton.hpp"

namespace lambdajit {

// Nanoseconds per step, as last measured.
class Speed {
 public:
  bool is_measured() const { return per_step() > 0; }
  double per_step() const { return per_step_.load(std::memory_order_relaxed); }
  // A slow call may have been unlucky, but a fast one cannot have been lucky.
  void record(std::int64_t time, std::int64_t steps) {
    const double measured = double(time + 1) / double(steps);
    const double old = per_step();
    per_step_.store(old > 0 && measured > old ? (old + measured) / 2 : measured, std::memory_order_relaxed);
  }

 private:
  std::atomic<double> per_step_ = 0;
};

namespace cost {

// What a call that runs inline saves, beside its proof.
inline constexpr double dispatch = 500;
// Below this much work, entering the runtime would be a noticeable part of a call.
inline constexpr double inline_time = 1500;
// A process's first plan meets page faults, and reads the control group's limits.
inline constexpr double first_plan = 100 * microsecond;
inline constexpr double starting_workers = 2 * millisecond;
inline constexpr double reading_site_memory = 150 * microsecond;
inline constexpr double starting_gpu = 400 * millisecond;

// A guess from the plugin's count of instructions. With loops or calls in the step, it is only a lower bound.
double least_per_step(const lambdajit_kernel& descriptor, const Skeleton& skeleton, std::int64_t steps);

// These three include loading the compiler, if that is still to do.
double analysing();
double loading_code();
// Each vector in flight is another copy of the step.
double compiling(const lambdajit_kernel& descriptor, int vectors_in_flight = 0);

// A sort's code takes this many times as long to be ready. Later calls gain enough to make up for that.
inline constexpr double delay_of_a_sort = 10;

// The work that makes one more thread worth its fork and join. It is more if the workers have gone to sleep.
double work_for_a_thread(double work);
// A call that had use for threads has just ended.
void note_demand_for_threads();
bool has_had_demand_for_threads();

// The share of a site's time that may be spent on making it faster. If the site then gains nothing, or the
// program ends, that is all that is lost.
inline constexpr double likely_gain = 0.1, unlikely_gain = 0.02, no_gain = 0.002;

// Time that is sure to come counts for more than time that has gone by.
inline bool pays(double price, double share, double spent, double coming) {
  return share * spent + std::min(5 * share, 1.0) * coming >= price;
}

// Sites that each stay within their share can still slow a program down between them. So compiling that takes
// a core from the program is also paid for from all calls together: from what they have gained over its own
// code, and a small share of their time. A site that leads the program may also overdraw that a little.
void note_call(double time, double gain);
void note_compiling(double time);
// From when it is ordered until it is done, a compilation holds its estimate of the budget.
void begin_compiling(double price);
void end_compiling(double price);
bool is_compiling();
bool can_process_afford(double price, double coming, bool is_leading);
std::int64_t time_in_calls();

}  // namespace cost
}  // namespace lambdajit
