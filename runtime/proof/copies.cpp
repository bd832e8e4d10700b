#include "runtime/proof/copies.hpp"

#include <llvm/ADT/STLExtras.h>

namespace lambdajit {
namespace {

// An index of a narrow type is bounded, but by far more than its table. Then the ends are not even mapped.
bool is_believable(const Summary& summary, const Access& access, const Footprint& print,
                   Evaluation& evaluation) {
  constexpr std::int64_t small = 1 << 20;
  if (summary.base_on_gpu(access) == absent || !print.is_known) return false;
  // What lies between the targets of some pointers goes with them.
  if (access.base == absent) return evaluation.memory.contains(print.low, print.span().size());
  if (!access.depends_on_data || summary.bases[access.base].storage_end != absent) return true;
  return print.high - print.low <= small ||
         (evaluation.memory.contains(print.low, 1) && evaluation.memory.contains(print.high - 1, 1));
}

}  // namespace

std::uint64_t same_as_source(const Summary& summary, const Evaluation& evaluation, std::uint64_t resident) {
  const auto source = std::ranges::find_if(summary.accesses, &Access::in_load);
  if (source == summary.accesses.end() || source->base >= most_bases) return 0;
  const Footprint& values = evaluation.footprints[source - summary.accesses.begin()];
  const auto pointer = [&](const Access& access) {
    return evaluation.value(summary.bases[access.base].node);
  };
  std::uint64_t same = 0;
  for (const auto [access, print] : llvm::zip(summary.accesses, evaluation.footprints)) {
    // Bases share their place on the device only if their footprints meet.
    if (access.base < most_bases && !access.is_table && pointer(access) == pointer(*source) &&
        !print.is_empty() && print.overlaps(values.low, values.high) &&
        has(resident, access.base) == has(resident, source->base)) {
      same |= std::uint64_t{1} << access.base;
    }
  }
  return same;
}

Copies::Copies(const Summary& summary, Evaluation& evaluation, std::uint64_t resident, bool private_cells)
    : hulls(summary.bases.size()) {
  llvm::SmallVector<Span, 16> reads(hulls.size());
  llvm::SmallVector<Span, 16> writes(hulls.size());
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
    if (print.is_empty() || (private_cells && access.kind == AccessKind::cell)) continue;
    const std::uint32_t base = summary.base_on_gpu(access);
    const bool is_resident = has(resident, base);
    if (!is_resident && !is_believable(summary, access, print, evaluation)) {
      unknown_access = std::min<std::uint32_t>(unknown_access, k);
      continue;
    }
    const std::uint64_t bit = std::uint64_t{1} << base % most_bases;
    if (access.writes()) written |= bit;
    if (is_resident) continue;
    const Span span{print.low, print.high};
    hulls[base].include(span);
    if (is_read(access)) reads[base].include(span);
    if (access.writes()) writes[base].include(span);
    if (access.writes() && (access.kind != AccessKind::write || !is_certain(access, print))) marked |= bit;
  }
  for (std::size_t base = 0; base < std::min(hulls.size(), most_bases); ++base) {
    bytes += reads[base].size() + writes[base].size();
    if (evaluation.value(summary.bases[base].node) % 16 == 0) aligned |= std::uint64_t{1} << base;
  }
}

}  // namespace lambdajit
