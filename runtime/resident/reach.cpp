#include "runtime/resident/reach.hpp"

#include <llvm/ADT/STLExtras.h>

#include "runtime/cuda/survey.hpp"
#include "runtime/region/recorded.hpp"

namespace lambdajit::resident {
namespace {

bool is_outside(const Summary& summary, const Access& access, const Footprint& print) {
  return !print.is_empty() && (access.base == absent || !summary.bases[access.base].is_arguments);
}

// The fields of a struct are strided writes that together may leave no gap.
bool leaves_no_gap(const Summary& summary, const Evaluation& evaluation, const Footprint& write) {
  const std::int64_t step = std::abs(write.step);
  SpanSet covered;
  for (const auto [access, print] : llvm::zip(summary.accesses, evaluation.footprints)) {
    if (access.kind == AccessKind::write && print.step == write.step && print.first == write.first &&
        print.last == write.last && cuda::is_certain(access, print)) {
      covered |= Span{print.offset, print.offset + print.width};
    }
  }
  return llvm::any_of(covered, [&](Span span) {
    return span.size() >= step && span.contains({write.offset, write.offset + write.width});
  });
}

// A replay has a copy of the arguments, and one of each base's variables. If the base has no array and no
// cell, all its accesses go to that copy; otherwise only those that read a table.
bool can_be_repeated(const Summary& summary, const Evaluation& evaluation, const Verdict& verdict,
                     const lambdajit_call& call, std::uint64_t arrays) {
  if (call.skeleton > lambdajit_scan || (call.flags & lambdajit_call_bitwise) == 0 ||
      summary.arguments_escape || (summary.writes_arguments && !verdict.independent())) {
    return false;
  }
  std::uint64_t kept = arrays, small_tables = 0, large_tables = 0, read = 0, written = 0;
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
    const std::uint64_t base = std::uint64_t{1} << access.base % cuda::most_bases;
    const bool is_small = is_variable(summary, evaluation, k);
    if (access.is_choice || access.kind == AccessKind::cell) kept |= base;
    if (!is_outside(summary, access, print) || (access.kind == AccessKind::cell && verdict.independent()))
      continue;
    if (access.is_table) {
      (is_small ? small_tables : large_tables) |= base;
    } else if (is_small) {
      (access.writes() ? written : read) |= base;
    }
  }
  return (small_tables & large_tables) == 0 && ((read | written) & kept) == 0 &&
         ((read | small_tables) & written) == 0;
}

}  // namespace

bool is_variable(const Summary& summary, const Evaluation& evaluation, std::size_t k) {
  const Footprint& print = evaluation.footprints[k];
  return is_outside(summary, summary.accesses[k], print) && print.step == 0 &&
         print.high - print.low <= region::largest_table && !summary.accesses[k].is_grid;
}

SpanSet variables_of(const Summary& summary, const Evaluation& evaluation) {
  SpanSet variables;
  for (const Slot& slot : summary.slots) {
    const std::int64_t address = evaluation.address_of(slot);
    if (!slot.in_arguments) variables |= Span{address, address + summary.nodes[slot.node].width / 8};
  }
  for (const auto [k, print] : llvm::enumerate(evaluation.footprints)) {
    if (is_variable(summary, evaluation, k)) variables |= Span{print.low, print.high};
  }
  return variables;
}

Reach::Reach(const Summary& summary, const Evaluation& evaluation, const Verdict& verdict,
             const lambdajit_call& call)
    : hulls(summary.bases.size()), variables(variables_of(summary, evaluation)) {
  if (verdict.stable != Stable::all) return;
  can_stay = true;
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
    if (!is_outside(summary, access, print)) continue;
    if (!print.is_known) return;
    if (access.base >= cuda::most_bases) {
      can_stay = false;
    } else if (!is_variable(summary, evaluation, k)) {
      arrays |= std::uint64_t{1} << access.base;
    }
  }

  touched = variables;
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
    if (!is_outside(summary, access, print)) continue;
    const Span span{print.low, print.high};
    const bool is_small = is_variable(summary, evaluation, k);
    const bool is_private = access.kind == AccessKind::cell && verdict.independent();
    touched |= span;
    if (access.writes()) (is_small ? variable_writes : array_writes) |= span;
    if (!cuda::has(arrays, access.base) || is_private) continue;

    const Base& base = summary.bases[access.base];
    const bool is_certain = cuda::is_certain(access, print);
    const bool overwrites =
        is_certain && access.kind == AccessKind::write && leaves_no_gap(summary, evaluation, print);
    const bool is_bounded = is_certain || access.is_grid || base.storage_end != absent;
    uses.push_back(
        {span, evaluation.value(base.node), is_small, is_bounded && !is_small, access.writes(), overwrites});
    hulls[access.base].include(span);
    if (!overwrites) needed |= span;
    if (is_small && access.writes()) can_stay = false;
  }
  written = array_writes | variable_writes;
  is_known = true;

  // Variables get copies of their own, which the call's writes to arrays would miss.
  can_stay = can_stay && arrays != 0 && (variables & array_writes).is_empty() &&
             (variable_writes & needed).is_empty() &&
             (array_writes.is_empty() || can_be_repeated(summary, evaluation, verdict, call, arrays));
}

}  // namespace lambdajit::resident
