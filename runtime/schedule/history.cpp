#include "runtime/schedule/history.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/xxhash.h>

namespace lambdajit {
namespace {

// Enough for a flag, or the sizes of a few grids that take turns.
constexpr std::size_t most_values_that_pay = 4;
constexpr std::size_t most_tables = 2;

// A pointer that is copied as an integer. It would make cached code useless to the next process.
bool looks_like_address(std::uint64_t value) { return value >> 40 != 0 && value >> 48 == 0; }

// The ranges of indices in which, at a few places, no element is one more than that before it.
std::uint64_t shuffled_ranges(const BoundCall& call) {
  const Summary& summary = call.summary;
  if (call.residence.bases != 0 || llvm::none_of(summary.accesses, std::mem_fn(&Access::depends_on_data)))
    return 0;
  std::uint64_t bases = 0;
  for (const auto [access, print] : llvm::zip(summary.accesses, call.evaluation.footprints)) {
    if (access.base >= 64 || !summary.bases[access.base].is_range || access.writes() ||
        !is_certain(access, print) || print.step != print.width || (print.width != 4 && print.width != 8) ||
        print.last - print.first < 4)
      continue;
    const auto counts_at = [&](std::int64_t quarter) {
      const std::int64_t place = print.low + (print.last - print.first) * quarter / 4 * print.step;
      if (!is_page_readable(place) || !is_page_readable(place + print.step + 3)) return true;
      const auto* bytes = reinterpret_cast<const char*>(place);
      using llvm::support::endian::read32le;
      return read32le(bytes + print.step) == read32le(bytes) + 1;
    };
    if (llvm::none_of(std::array{0, 1, 2, 3}, counts_at)) bases |= std::uint64_t{1} << access.base;
  }
  return bases;
}

}  // namespace

bool History::Values::stays_within(std::uint64_t value, std::size_t limit) {
  if (seen.size() <= limit && !llvm::is_contained(seen, value)) seen.push_back(value);
  return seen.size() <= limit;
}

Variant History::propose(const Demands& demands) {
  const Summary& summary = demands.call->summary;
  slots_.resize(summary.slots.size());
  tables_.resize(summary.bases.size());
  const bool knows_footprints = demands.mode.stable == Stable::all;
  Variant variant{.mode = demands.mode,
                  .isolated = knows_footprints ? demands.call->verdict.isolated : 0,
                  .most_lanes = demands.most_lanes,
                  .shuffled = demands.looks_at_ranges ? shuffled_ranges(*demands.call) : 0};
  if (first_most_lanes_ == 0) first_most_lanes_ = demands.most_lanes;
  if (demands.most_lanes >= 4 * first_most_lanes_) variant.most_lanes = Variant().most_lanes;  // Sizes grow.
  if (demands.aligned != 0) variant.aligned = always_aligned_ &= demands.aligned;
  if (demands.mode.no_folding) return variant;

  for (std::uint32_t k = 0; k < summary.slots.size(); ++k) {
    const Slot& slot = summary.slots[k];
    const std::uint64_t value = demands.value_of(k);
    const bool is_address = slot.is_pointer && slot.relative_to == absent;
    if (!slot.is_used || !covers(demands.mode.stable, slot) || is_address || looks_like_address(value))
      continue;
    if (slots_[k].stays_within(value, slot.pays ? most_values_that_pay : 1)) {
      variant.constants.push_back({k, value});
    } else if (!slot.pays) {
      incidental_values_change_ = true;
    }
  }
  // Values that gain little go together, so that they cost one compilation between them.
  if (incidental_values_change_) {
    std::erase_if(variant.constants,
                  [&](const auto& constant) { return !summary.slots[constant.slot].pays; });
  }

  for (const Table& table : demands.call->verdict.tables) {
    if (knows_footprints &&
        tables_[table.base].stays_within(llvm::xxh3_64bits(table.bytes) + table.offset, most_tables)) {
      variant.tables.push_back({table.base, table.offset, std::string(table.bytes)});
    }
  }
  return variant;
}

}  // namespace lambdajit
