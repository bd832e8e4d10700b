#include "runtime/schedule/gpu_cost.hpp"

#include <algorithm>
#include <cmath>

namespace lambdajit {
namespace {

// First guesses, from data sheets and not from measurement. They lean towards trying the GPU, because a try
// is corrected and a call that never tries is not.
constexpr double link_time_per_byte = 1.0 / 16;  // PCIe 4.0 x16, through staging.
constexpr double cores_per_gpu = 200;
constexpr double steps_to_fill_gpu = 50'000;
// One call may have been unlucky.
constexpr int samples_to_trust = 2;

double copy_time(const GpuWork& work, const Speed& link) {
  return double(work.bytes) * GpuCost::time_per_byte(link);
}

double kernel_time(const GpuWork& work) {
  return work.core_time / (cores_per_gpu * std::min(double(work.steps) / steps_to_fill_gpu, 1.0));
}

double model(const GpuWork& work, const Speed& link) {
  return GpuCost::least_time + copy_time(work, link) + kernel_time(work);
}

}  // namespace

double GpuCost::time_per_byte(const Speed& link) {
  return link.is_measured() ? link.per_step() : link_time_per_byte;
}

std::size_t GpuCost::size_class(std::int64_t steps) {
  return std::min<std::size_t>(std::size_t(2 * std::log2(double(steps))), 95);
}

double GpuCost::estimate(const GpuWork& work, const Speed& link) const {
  const Size& size = sizes_[size_class(work.steps)];
  const double measured = size.speed.per_step() * double(work.steps);
  if (size.samples >= samples_to_trust) return measured;
  const double modelled = model(work, link) * (ratio_.is_measured() ? ratio_.per_step() : 1);
  return size.samples > 0 ? std::min(measured, modelled) : modelled;
}

void GpuCost::record(const GpuWork& work, std::int64_t time, Speed& link) {
  Size& size = sizes_[size_class(work.steps)];
  size.speed.record(time, work.steps);
  if (size.samples < samples_to_trust && ++size.samples < samples_to_trust) return;
  const auto typical = std::int64_t(size.speed.per_step() * double(work.steps));
  const bool is_mostly_copies =
      work.core_time > 0 && copy_time(work, link) > 10 * (least_time + kernel_time(work));
  if (is_mostly_copies) link.record(typical, work.bytes);
  ratio_.record(typical, std::int64_t(model(work, link)));
}

}  // namespace lambdajit
