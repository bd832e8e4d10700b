// How long a call would take on the GPU, copies included. It starts from a model, and calls correct it: those
// of about the same size directly, and the others through the link's speed and a ratio to the model.
#pragma once

#include <array>

#include "runtime/schedule/cost.hpp"

namespace lambdajit {

struct GpuWork {
  std::int64_t steps = 0;
  std::int64_t bytes = 0;
  double core_time = 0;  // Of the same steps on one core, or zero if that is unknown.
};

class GpuCost {
 public:
  // No call is quicker than this, so one that the CPU does sooner needs no estimate.
  static constexpr double least_time = 20'000;
  static constexpr double assembling = 60 * millisecond;  // By the driver.

  static double time_per_byte(const Speed& link);

  double estimate(const GpuWork& work, const Speed& link) const;
  void record(const GpuWork& work, std::int64_t time, Speed& link);

 private:
  struct Size {
    Speed speed;
    std::atomic<int> samples = 0;
  };
  static std::size_t size_class(std::int64_t steps);

  std::array<Size, 96> sizes_;
  Speed ratio_;
};

}  // namespace lambdajit
