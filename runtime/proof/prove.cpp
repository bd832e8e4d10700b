#include "runtime/proof/prove.hpp"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/proof/mappings.hpp"
#include "runtime/proof/range.hpp"
#include "runtime/proof/stencil_geometry.hpp"
#include "runtime/proof/whole_call.hpp"

namespace lambdajit {
namespace {

constexpr std::int64_t largest_table = 512;
constexpr std::size_t most_tables = 4;

// The smallest d, other than zero and in [least, most], for which step * d lies in [low, high].
std::optional<std::int64_t> find_distance(std::int64_t step, std::int64_t low, std::int64_t high,
                                          std::int64_t least, std::int64_t most) {
  if (step < 0) return find_distance(-step, -high, -low, least, most);
  if (step > 0) {
    least = std::max(least, -floor_div(-low, step));
    most = std::min(most, floor_div(high, step));
  } else if (low > 0 || high < 0) {
    return std::nullopt;
  }
  if (std::max<std::int64_t>(least, 1) <= most) return std::max<std::int64_t>(least, 1);
  if (least <= std::min<std::int64_t>(most, -1)) return std::min<std::int64_t>(most, -1);
  return std::nullopt;
}

// Without the steps that cannot reach the other's bytes.
Footprint facing(Footprint print, const Footprint& other) {
  if (print.step == 0 || !print.is_known || !other.is_known) return print;
  const __int128 at_first = __int128(other.step) * other.first, at_last = __int128(other.step) * other.last;
  __int128 low = other.offset + std::min(at_first, at_last) - (print.offset + print.spread + print.width - 1);
  __int128 high = other.offset + std::max(at_first, at_last) + other.spread + other.width - 1 - print.offset;
  if (print.step < 0) low = -std::exchange(high, -low);
  const __int128 size = std::abs(print.step);
  const __int128 first = std::max<__int128>(print.first, -floor_div(-low, size));
  const __int128 last = std::min<__int128>(print.last, floor_div(high, size));
  if (first <= last) print.first = std::int64_t(first), print.last = std::int64_t(last);
  return print;
}

// A row and a column that cross in one place.
bool meet_only_in_one_step(const Footprint& a, const Footprint& b) {
  Footprint row = facing(a, b);
  const Footprint column = facing(b, row);
  row = facing(row, column);
  return row.first == row.last && column.first == column.last && row.first == column.first;
}

class Prover {
 public:
  Prover(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call)
      : summary_(summary),
        evaluation_(evaluation),
        arguments_private_((call.flags & lambdajit_call_bitwise) != 0 && !summary.arguments_escape),
        has_policy_(call.policy != lambdajit_no_policy),
        packs_((call.flags & lambdajit_call_packs) != 0),
        selects_(call.skeleton == lambdajit_select),
        may_outlast_effects_(call.policy >= lambdajit_par && skeleton_of(call).is_sliceable &&
                             !is_stencil(call) && !summary.has_effects_set_aside) {}

  Verdict run() {
    const std::uint32_t effect = evaluation_.reached_effect;
    if (effect != absent) {
      const NodeId target = summary_.effects[effect].target;
      refuse({.kind = Obstacle::effect,
              .first = effect,
              .callee = target != absent ? evaluation_.value(target) : 0});
    }
    if (evaluation_.unreadable_slot != absent) refuse({Obstacle::unreadable, evaluation_.unreadable_slot});

    const std::uint32_t own = first_own_access();
    if (own != absent) refuse({Obstacle::unknown_address, own});

    slots_hold_ = evaluation_.unreadable_slot == absent;
    verdict_.footprints_hold =
        slots_hold_ && own == absent && (effect == absent || summary_.effects[effect].is_atomic);
    find_hulls();
    for (std::uint32_t k = 0; k < summary_.accesses.size(); ++k) {
      if (summary_.accesses[k].writes() && !print(k).is_empty()) check_write(k);
    }

    if (const std::uint32_t write = find_mapped_twice(summary_, evaluation_); write != absent) {
      verdict_.obstacle = verdict_.against_footprints = {Obstacle::mapped_twice, write};
      verdict_.footprints_hold = slots_hold_ = false;
    }
    if (const std::uint32_t access = has_policy_ ? absent : find_guarded_file(summary_, evaluation_);
        access != absent) {
      verdict_.obstacle = verdict_.against_footprints = {Obstacle::guarded_file, access};
      verdict_.footprints_hold = false;
    }

    verdict_.writes_arguments = summary_.writes_arguments;
    if (verdict_.footprints_hold && effect == absent) {
      verdict_.stable = Stable::all;
    } else {
      if (arguments_private_ && !verdict_.writes_arguments) verdict_.stable = Stable::arguments;
      const bool may_hold = may_outlast_effects_ && slots_hold_;
      verdict_.survives_effects = may_hold && evaluation_.are_effects_contained && is_own_memory_apart();
      verdict_.stops_at_effects = may_hold && own == absent && evaluation_.are_effects_rare;
    }
    if (verdict_.stable == Stable::all || verdict_.survives_effects || verdict_.stops_at_effects) {
      verdict_.isolated = ~shared_bases_;
      find_tables();
    }
    verdict_.has_effects = verdict_.stable != Stable::all && summary_.has_effects;
    return std::move(verdict_);
  }

 private:
  const Footprint& print(std::uint32_t access) const {
    static constexpr Footprint nothing;
    return may_outlast_effects_ && summary_.accesses[access].is_own ? nothing
                                                                    : evaluation_.footprints[access];
  }
  bool in_arguments(const Access& access) const {
    return access.base != absent && summary_.bases[access.base].is_arguments;
  }
  void refuse(const Obstacle& obstacle) {
    if (verdict_.independent()) verdict_.obstacle = obstacle;
  }
  // Only the range of a 32-bit index holds it in, so what it happens to meet would tell the user nothing.
  bool is_barely_bounded(std::uint32_t access) const {
    const Footprint& reach = print(access);
    const std::uint32_t base = summary_.accesses[access].base;
    return reach.width + reach.spread >= std::numeric_limits<std::int32_t>::max() &&
           (base == absent || summary_.bases[base].storage_end == absent);
  }
  static std::uint64_t bit(std::uint32_t base) { return base < 64 ? std::uint64_t{1} << base : 0; }

  std::uint32_t first_own_access() const {
    for (std::uint32_t k = 0; may_outlast_effects_ && k < summary_.accesses.size(); ++k) {
      if (summary_.accesses[k].is_own && !evaluation_.footprints[k].is_empty()) return k;
    }
    return absent;
  }

  // A pointer into another thread's would be a race.
  bool is_own_memory_apart() {
    for (const OwnSpan& span : summary_.own_spans) {
      const Span own{std::int64_t(evaluation_.value(span.low)), std::int64_t(evaluation_.value(span.high))};
      const auto lies_there = [&](const Slot& slot) {
        const std::int64_t address = evaluation_.address_of(slot);
        return own.overlaps({address, std::int64_t(std::uint64_t(address) + 8)});
      };
      if (own.is_empty()) continue;
      if (llvm::any_of(summary_.slots, lies_there)) return false;
      for (const Stretch& stretch : stretches_) {
        for (std::uint32_t k = stretch.begin; k < stretch.end && own.overlaps(stretch.hull); ++k) {
          if (!own.overlaps(print(k).span())) continue;
          if (summary_.accesses[k].writes()) return false;
          shared_bases_ |= bit(summary_.accesses[k].base);
          touched_by_writes_ |= bit(summary_.accesses[k].base);
        }
      }
    }
    return true;
  }

  // With hundreds of accesses, trying every pair would take longer than a short call.
  void find_hulls() {
    for (const auto [k, access] : llvm::enumerate(summary_.accesses)) {
      if (k == 0 || access.base != summary_.accesses[k - 1].base)
        stretches_.push_back({{}, std::uint32_t(k)});
      stretches_.back().hull.include(print(k).span());
      stretches_.back().end = k + 1;
    }
    for (const Slot& slot : summary_.slots) {
      constexpr std::int64_t nearby = 1 << 16;
      const std::int64_t address = evaluation_.address_of(slot);
      const auto is_near = [&](Span hull) {
        return std::uint64_t(address) - std::uint64_t(hull.low) + nearby < 2 * nearby;
      };
      auto* hull = llvm::find_if(slot_hulls_, is_near);
      if (hull == slot_hulls_.end()) hull = &slot_hulls_.emplace_back();
      hull->include({address, std::int64_t(std::uint64_t(address) + 8)});
    }
  }

  void check_write(std::uint32_t k) {
    const Access& write = summary_.accesses[k];
    const Footprint& written = print(k);
    if (!written.is_known) refuse({Obstacle::unknown_address, k});
    if (write.kind == AccessKind::cell && written.low % written.width != 0) refuse({Obstacle::overlap, k, k});

    for (const Stretch& stretch : stretches_) {
      if (!written.overlaps(stretch.hull.low, stretch.hull.high)) continue;
      for (std::uint32_t other = stretch.begin; other < stretch.end; ++other) {
        if (!written.overlaps(print(other).low, print(other).high) || print(other).is_empty()) continue;
        check_pair(k, other);
        if (!verdict_.independent()) break;  // All that is left to learn is the same for the whole base.
      }
    }
    const auto holds_slots = [&](Span hull) { return written.overlaps(hull.low, hull.high); };
    if (llvm::none_of(slot_hulls_, holds_slots)) return;
    for (std::uint32_t s = 0; s < summary_.slots.size(); ++s) {
      const Slot& slot = summary_.slots[s];
      const std::int64_t address = evaluation_.address_of(slot);
      if (!written.overlaps(address, address + summary_.nodes[slot.node].width / 8)) continue;
      if (arguments_private_ && slot.in_arguments && !in_arguments(write)) continue;
      const Obstacle obstacle{
          written.is_known && !is_barely_bounded(k) ? Obstacle::writes_slot : Obstacle::unknown_address, k,
          s};
      refuse(obstacle);
      slots_hold_ = false;
      if (std::exchange(verdict_.footprints_hold, false)) verdict_.against_footprints = obstacle;
    }
  }

  void check_pair(std::uint32_t k, std::uint32_t other) {
    const Access& write = summary_.accesses[k];
    const Access& access = summary_.accesses[other];
    if (arguments_private_ && in_arguments(write) != in_arguments(access)) return;
    if (access.base != absent && summary_.bases[access.base].is_constant) return;
    if (write.base != access.base) shared_bases_ |= bit(write.base) | bit(access.base);
    touched_by_writes_ |= bit(access.base);
    if (!verdict_.independent()) return;

    // Each position has its own element of the output: the grids were checked for that.
    if (write.is_grid && access.is_grid) {
      const stencil::Geometry geometry(evaluation_.stencil);
      if (!access.writes() && geometry.may_read_output(evaluation_.radius))
        refuse({Obstacle::overlap, k, other});
      return;
    }
    if (k == other && (write.kind == AccessKind::cell || write.kind == AccessKind::same_write)) return;
    if (packs_ && write.role == Role::store && access.role == Role::store && write.base == access.base)
      return;
    if (!print(other).is_known) return refuse({Obstacle::unknown_address, other, k});
    // A thread's own copy of a cell is seen by no other access, not even one in the same step.
    if (write.kind == AccessKind::cell || access.kind == AccessKind::cell) {
      return refuse({Obstacle::overlap, k, other});
    }
    const auto& on_grid = evaluation_.grid_prints;
    if (!on_grid.empty() && !may_conflict(on_grid[k], on_grid[other], evaluation_.grid_extents)) return;
    if (const auto distance = find_conflict(print(k), print(other))) {
      // A select stores its nth value only when the steps up to the nth have read theirs.
      if (selects_ && write.role == Role::store && !access.writes() && access.role == Role::other &&
          *distance < 0 && print(k).spread == 0 && print(other).spread == 0)
        return;
      if (is_barely_bounded(k)) refuse({Obstacle::unknown_address, k});
      if (is_barely_bounded(other)) refuse({Obstacle::unknown_address, other, k});
      const bool is_sure = print(k).is_exact && print(other).is_exact && print(k).step != 0;
      refuse({Obstacle::overlap, k, other, is_sure ? *distance : 0});
    }
  }

  void find_tables() {
    const auto bases = std::uint32_t(std::min<std::size_t>(summary_.bases.size(), 64));
    std::uint64_t candidates = 0;
    for (const Access& access : summary_.accesses) candidates |= access.is_table ? bit(access.base) : 0;
    candidates &= ~touched_by_writes_;

    for (std::uint32_t base = 0; base < bases && verdict_.tables.size() < most_tables; ++base) {
      if ((candidates & bit(base)) == 0) continue;
      std::int64_t low = Range::highest;
      std::int64_t high = 0;
      for (std::uint32_t k = 0; k < summary_.accesses.size(); ++k) {
        const Access& access = summary_.accesses[k];
        if (!access.is_table || access.base != base || print(k).is_empty()) continue;
        low = std::min(low, print(k).low);
        high = std::max(high, print(k).high);
      }
      if (low >= high || high - low > largest_table || !evaluation_.memory.contains(low, high - low))
        continue;
      verdict_.tables.push_back({base,
                                 low - std::int64_t(evaluation_.value(summary_.bases[base].node)),
                                 {reinterpret_cast<const char*>(low), std::size_t(high - low)}});
    }
  }

  // Accesses to one base that follow each other.
  struct Stretch {
    Span hull;
    std::uint32_t begin, end;
  };

  const Summary& summary_;
  Evaluation& evaluation_;
  llvm::SmallVector<Stretch, 32> stretches_;
  llvm::SmallVector<Span, 8> slot_hulls_;
  // Nothing outside the kernel knows where its arguments are, so only accesses based on them reach them.
  const bool arguments_private_;
  const bool has_policy_;
  const bool packs_;
  const bool selects_;
  const bool may_outlast_effects_;
  bool slots_hold_ = true;  // No access that is known changes one.
  std::uint64_t shared_bases_ = 0;
  std::uint64_t touched_by_writes_ = 0;
  Verdict verdict_;
};

}  // namespace

std::optional<std::int64_t> find_conflict(const Footprint& a, const Footprint& b) {
  const std::int64_t least = b.first - a.last;
  const std::int64_t most = b.last - a.first;
  if (least == 0 && most == 0) return std::nullopt;
  // They meet where b's position, less a's, lies in [low, high].
  const std::int64_t low = a.offset - b.offset - b.width + 1;
  const std::int64_t high = a.offset - b.offset + a.width - 1;
  const std::int64_t stride = std::gcd(a.stride, b.stride);

  if (a.step != b.step) {
    const std::int64_t period = std::gcd(std::gcd(a.step, b.step), stride);
    const bool may_meet = floor_div(high, period) * period >= low && !meet_only_in_one_step(a, b);
    return may_meet ? std::optional<std::int64_t>(0) : std::nullopt;
  }
  const auto distance = find_distance(a.step, low - b.spread, high + a.spread, least, most);
  if (!distance || stride == 0) return distance;

  // Strided accesses, such as columns, can interleave. Try each multiple of the stride within reach.
  const __int128 reach = __int128(std::abs(a.step)) * std::max(std::abs(least), std::abs(most));
  const auto from = std::max<__int128>(-floor_div<__int128>(reach + high, stride), -b.spread / stride);
  const auto to = std::min<__int128>(floor_div<__int128>(reach - low, stride), a.spread / stride);
  if (to - from > 8) return distance;
  for (auto shift = std::int64_t(from) * stride; shift <= to * stride; shift += stride) {
    if (const auto found = find_distance(a.step, low + shift, high + shift, least, most)) return found;
  }
  return std::nullopt;
}

Verdict prove(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call) {
  Verdict verdict = Prover(summary, evaluation, call).run();
  if (skeleton_of(call).rule != Skeleton::no_more && verdict.independent())
    verdict.obstacle = find_whole_call_obstacle(summary, evaluation, call);
  return verdict;
}

}  // namespace lambdajit
