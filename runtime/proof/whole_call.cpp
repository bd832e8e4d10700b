#include "runtime/proof/whole_call.hpp"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "runtime/proof/read_ahead.hpp"

namespace lambdajit {
namespace {

Obstacle check_search(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call) {
  const auto overflows = [&](NodeId divisor) {
    return evaluation.value(divisor) == ~std::uint64_t{0} >> (64 - summary.nodes[divisor].width);
  };
  if (summary.step_may_trap || std::ranges::any_of(summary.signed_divisors, overflows))
    return {Obstacle::may_trap};
  if ((call.kernel->flags & lambdajit_kernel_sets_errno) != 0) return {Obstacle::sets_errno};
  for (std::uint32_t k = 0; k < summary.accesses.size(); ++k) {
    const Access& access = summary.accesses[k];
    if (access.in_load || access.role == Role::store) continue;
    if (!can_read_ahead(summary, evaluation, access, evaluation.footprints[k], call))
      return {Obstacle::reads_ahead, k};
  }
  return {};
}

// The nth value kept and the nth value rejected are different elements, so they may share no byte at all.
Obstacle check_select(const Summary& summary, const Evaluation& evaluation) {
  for (std::uint32_t k = 0; k < summary.accesses.size(); ++k) {
    for (std::uint32_t other = 0; other < summary.accesses.size(); ++other) {
      const Footprint& rejected = evaluation.footprints[other];
      if (summary.accesses[k].role == Role::store && summary.accesses[other].role == Role::reject &&
          evaluation.footprints[k].overlaps(rejected.low, rejected.high)) {
        return {Obstacle::overlap, k, other};
      }
    }
  }
  return {};
}

// The skeleton checks that its pieces join up to the library's walk. To find them, it compares copies of
// values that the library may never compare.
Obstacle check_merge(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call) {
  for (const auto [k, store, written] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
    for (const auto [other, access, read] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
      if (store.writes() && !access.writes() && !read.is_empty() && written.overlaps(read.low, read.high))
        return {Obstacle::overlap, std::uint32_t(k), std::uint32_t(other)};
    }
  }
  if (summary.key.value_size != call.value_size) return {Obstacle::no_key};
  return {check_search(summary, evaluation, call).kind == Obstacle::none ? Obstacle::none
                                                                         : Obstacle::compares_ahead};
}

Obstacle check_order(const KeyFacts& key, const lambdajit_call& call) {
  if (key.value_size != call.value_size) return {Obstacle::no_key};
  if (call.skeleton != lambdajit_sort)
    return key.is_floating && !key.fits_word() ? Obstacle{Obstacle::no_key} : Obstacle{};
  const bool merges = *static_cast<const std::int64_t*>(call.total) >= 0;
  if (merges && key.is_floating) return {Obstacle::no_key};  // A merge does not look for NaNs.
  return (call.flags & lambdajit_call_stable) != 0 || key.is_whole_value ? Obstacle{}
                                                                         : Obstacle{Obstacle::ties};
}

}  // namespace

Obstacle find_whole_call_obstacle(const Summary& summary, Evaluation& evaluation,
                                  const lambdajit_call& call) {
  for (std::uint32_t k = 0; k < summary.accesses.size(); ++k) {
    const Access& access = summary.accesses[k];
    if (access.writes() && access.role == Role::other) return {Obstacle::callable_writes, k};
  }
  switch (skeleton_of(call).rule) {
    case Skeleton::associative:
      return summary.is_associative || (call.flags & lambdajit_call_associative) != 0
                 ? Obstacle{}
                 : Obstacle{Obstacle::not_associative};
    case Skeleton::apart_outputs:
      if ((call.flags & lambdajit_call_unique) != 0 && !summary.is_equivalence)
        return {Obstacle::no_equivalence};
      return check_select(summary, evaluation);
    case Skeleton::harmless_ahead: return check_search(summary, evaluation, call);
    case Skeleton::strict_order: return check_order(summary.key, call);
    case Skeleton::same_walk: return check_merge(summary, evaluation, call);
    case Skeleton::no_more: break;
  }
  return {};
}

void* contiguous_range(const Summary& summary, const Evaluation& evaluation, const lambdajit_call& call) {
  const auto is_store = [](const Access& access) { return access.role == Role::store; };
  if (fills_only_start(call) || std::ranges::count_if(summary.accesses, is_store) != 1) return nullptr;
  const auto store = std::ranges::find_if(summary.accesses, is_store);
  const Footprint& print = evaluation.footprints[store - summary.accesses.begin()];
  const auto size = std::int64_t(call.value_size);
  const bool is_dense = store->unconditional && print.is_known && print.is_exact && print.spread == 0 &&
                        print.step == size && print.width == size;
  return is_dense ? reinterpret_cast<void*>(print.offset) : nullptr;
}

}  // namespace lambdajit
