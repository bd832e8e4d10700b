#pragma once

#include <atomic>
#include <cstdint>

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

}  // namespace lambdajit
