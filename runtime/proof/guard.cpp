#include "runtime/proof/guard.hpp"

#include <algorithm>

namespace lambdajit {
namespace {

bool has_its_constants(const Variant& variant, const Demands& demands) {
  return std::ranges::all_of(variant.constants,
                             [&](const Variant::Constant& c) { return demands.value_of(c.slot) == c.value; });
}

}  // namespace

bool accepts(const Variant& variant, const Demands& demands) {
  const Verdict& verdict = demands.call->verdict;
  const auto is_current = [&](const Variant::ConstantTable& table) {
    return std::ranges::any_of(verdict.tables, [&](const Table& now) {
      return now.base == table.base && now.offset == table.offset && now.bytes == table.bytes;
    });
  };
  const bool is_wide_enough = variant.most_lanes >= 32 || demands.most_lanes < 4 * variant.most_lanes;
  return variant.mode == demands.mode && is_wide_enough && (variant.isolated & ~verdict.isolated) == 0 &&
         (variant.aligned & ~demands.aligned) == 0 && has_its_constants(variant, demands) &&
         std::ranges::all_of(variant.tables, is_current);
}

bool is_within(const Variant& built, const Demands& demands) {
  const Mode &mode = built.mode, &allowed = demands.mode;
  // Only code that knows them to be proven gives threads their own cells.
  const bool order_holds = mode.independent      ? allowed.independent
                           : allowed.independent ? demands.call->summary.cells.empty()
                                                 : allowed.vouched || !mode.vouched;
  return mode.skeleton == allowed.skeleton && mode.remedy == allowed.remedy && mode.flags == allowed.flags &&
         mode.value_size == allowed.value_size && mode.stencil == allowed.stencil && order_holds &&
         mode.stable <= allowed.stable &&
         (mode.stable != Stable::all || mode.keeps_effects >= allowed.keeps_effects) &&
         mode.fuse <= allowed.fuse && mode.own_maths <= allowed.own_maths &&
         mode.regroup <= allowed.regroup && mode.narrow <= allowed.narrow &&
         mode.may_tag <= allowed.may_tag && mode.no_folding >= allowed.no_folding &&
         has_its_constants(built, demands);
}

}  // namespace lambdajit
