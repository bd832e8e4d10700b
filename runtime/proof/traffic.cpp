#include "runtime/proof/traffic.hpp"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "runtime/base/machine.hpp"

namespace lambdajit {
namespace {

constexpr std::int64_t cache_line = 64;
constexpr std::int64_t smallest_cache = 4 << 20;
// Bytes per nanosecond. One Zen 4 core gets 20 to 60 from the last-level cache.
constexpr double memory_speed = 10;

double bytes_walked(const Summary& summary, const Evaluation& evaluation) {
  llvm::SmallVector<std::int64_t, 64> of_base(summary.bases.size());
  for (const auto [access, footprint] : llvm::zip(summary.accesses, evaluation.footprints)) {
    if (access.base == absent || !footprint.is_known || footprint.is_empty()) continue;
    if (footprint.step == 0 && !access.is_grid) continue;
    of_base[access.base] = std::max(of_base[access.base], footprint.high - footprint.low);
  }
  return std::accumulate(of_base.begin(), of_base.end(), 0.0);
}

}  // namespace

bool exceeds_cache(const Summary& summary, const Evaluation& evaluation, double multiple) {
  const double bytes = bytes_walked(summary, evaluation);
  return bytes >= smallest_cache && bytes > multiple * double(last_level_cache());
}

bool is_at_memory_speed(const Summary& summary, const Evaluation& evaluation, double time) {
  const double bytes = bytes_walked(summary, evaluation);
  return bytes >= smallest_cache && bytes >= memory_speed * time;
}

std::int64_t steps_to_alignment(const Summary& summary, const Evaluation& evaluation, std::int64_t begin) {
  if (evaluation.stencil != nullptr) return 0;  // It aligns each row by itself.
  const Footprint* largest = nullptr;
  std::pair<bool, std::int64_t> rank;  // A store across two lines costs more than a load.
  for (const auto [access, footprint] : llvm::zip(summary.accesses, evaluation.footprints)) {
    const bool is_dense = footprint.is_known && footprint.is_exact && footprint.step == footprint.width;
    const std::pair own(access.kind == AccessKind::write, footprint.step);
    if (!is_dense || footprint.is_empty() || own <= rank) continue;
    largest = &footprint;
    rank = own;
  }
  if (largest == nullptr || largest->step <= 0) return 0;
  const std::int64_t gap = -(largest->step * begin + largest->offset) & (cache_line - 1);
  return gap % largest->step == 0 ? gap / largest->step : 0;
}

}  // namespace lambdajit
