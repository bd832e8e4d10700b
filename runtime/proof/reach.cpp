#include "runtime/proof/reach.hpp"

#include <llvm/ADT/STLExtras.h>

namespace lambdajit {
namespace {

// The fields of a struct are strided writes that together may leave no gap.
bool leaves_no_gap(const Summary& summary, const Evaluation& evaluation, const Footprint& write) {
  const std::int64_t step = std::abs(write.step);
  SpanSet covered;
  for (const auto [access, print] : llvm::zip(summary.accesses, evaluation.footprints)) {
    if (access.kind == AccessKind::write && print.step == write.step && print.first == write.first &&
        print.last == write.last && is_certain(access, print)) {
      covered |= Span{print.offset, print.offset + print.width};
    }
  }
  return llvm::any_of(covered, [&](Span span) {
    return span.size() >= step && span.contains({write.offset, write.offset + write.width});
  });
}

// A replay has a copy of the arguments, and one of each base's variables. If the base has no array and no
// cell, all its accesses go to that copy; otherwise only those that read a table.
bool can_be_repeated(const BoundCall& bound, const lambdajit_call& call, std::uint64_t arrays) {
  const Summary& summary = bound.summary;
  if (!skeleton_of(call).can_be_replayed || (call.flags & lambdajit_call_bitwise) == 0 ||
      summary.arguments_escape || (summary.writes_arguments && !bound.verdict.independent())) {
    return false;
  }
  const auto bit = [](const Access& access) { return std::uint64_t{1} << access.base % most_bases; };
  std::uint64_t kept = arrays, small_tables = 0, large_tables = 0, read = 0, written = 0;
  for (const Access& access : summary.accesses) {
    if (access.is_choice || access.kind == AccessKind::cell) kept |= bit(access);
  }
  for (const Touch& touch : bound.touches()) {
    const Access& access = summary.accesses[touch.access];
    if (access.kind == AccessKind::cell && bound.verdict.independent()) continue;
    if (access.is_table) {
      (touch.is_variable ? small_tables : large_tables) |= bit(access);
    } else if (touch.is_variable) {
      (touch.writes ? written : read) |= bit(access);
    }
  }
  return (small_tables & large_tables) == 0 && ((read | written) & kept) == 0 &&
         ((read | small_tables) & written) == 0;
}

}  // namespace

Reach::Reach(const BoundCall& bound, const lambdajit_call& call)
    : hulls(bound.summary.bases.size()), variables(bound.variables()) {
  if (bound.verdict.stable != Stable::all && !bound.verdict.stops_at_effects) return;
  may_call_out = bound.verdict.stops_at_effects;
  const Summary& summary = bound.summary;
  const auto touches = bound.touches();
  can_stay = true;
  for (const Touch& touch : touches) {
    if (!touch.print.is_known) return;
    if (const std::uint32_t base = summary.accesses[touch.access].base; base >= most_bases) {
      can_stay = false;
    } else if (!touch.is_variable) {
      arrays |= std::uint64_t{1} << base;
    }
  }

  touched = variables;
  for (const Touch& touch : touches) {
    const Access& access = summary.accesses[touch.access];
    const Span span = touch.span();
    const bool is_private = access.kind == AccessKind::cell && bound.verdict.independent();
    touched |= span;
    if (touch.writes) (touch.is_variable ? variable_writes : array_writes) |= span;
    if (!has(arrays, access.base) || is_private) continue;

    const Base& base = summary.bases[access.base];
    const bool is_certain = touch.is_certain && (!fills_only_start(call) || access.role == Role::other);
    const bool overwrites = is_certain && access.kind == AccessKind::write &&
                            leaves_no_gap(summary, bound.evaluation, touch.print);
    const bool is_bounded = is_certain || access.is_grid || base.storage_end != absent;
    uses.push_back({span, bound.evaluation.value(base.node), touch.is_variable,
                    is_bounded && !touch.is_variable, overwrites});
    hulls[access.base].include(span);
    if (!overwrites) needed |= span;
    if (touch.is_variable && touch.writes) can_stay = false;
  }
  written = array_writes | variable_writes;
  is_known = true;

  // Variables get copies of their own, which the call's writes to arrays would miss.
  can_stay = can_stay && arrays != 0 && (variables & array_writes).is_empty() &&
             (variable_writes & needed).is_empty() &&
             (array_writes.is_empty() || can_be_repeated(bound, call, arrays));
}

}  // namespace lambdajit
