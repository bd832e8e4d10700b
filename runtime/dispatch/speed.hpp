#pragma once

#include <atomic>
#include <bit>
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

  // Counts a use of the figure. True ever more rarely.
  bool is_due_for_check() {
    const std::uint64_t uses = uses_.load(std::memory_order_relaxed) + 1;
    uses_.store(uses, std::memory_order_relaxed);
    return uses >= 4 && std::has_single_bit(uses);
  }

 private:
  std::atomic<std::uint64_t> uses_ = 0;
  std::atomic<double> per_step_ = 0;
};

}  // namespace lambdajit
