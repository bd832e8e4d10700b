#include "runtime/proof/bound_call.hpp"

#include <llvm/ADT/STLExtras.h>

namespace lambdajit {

BoundCall::BoundCall(const Summary& summary, const lambdajit_call& call, std::int64_t begin, std::int64_t end,
                     const FarMemory* far, ColumnScanner scan, LastProof* last)
    : summary(summary),
      evaluation(summary, call, [&](auto... place) { return far != nullptr && far->read(place...); }),
      has_fences_((call.flags & lambdajit_call_has_fences) != 0) {
  if (last != nullptr && far == nullptr && !scan && LastProof::can_keep(call)) {
    verdict = last->prove(summary, evaluation, call, begin, end);
    return;
  }
  evaluation.narrow_to(begin, end);
  if (scan && !is_stencil(call)) evaluation.bound_by_data(begin, end, scan);
  if (far != nullptr) residence = far->locate(summary, evaluation);
  verdict = prove(summary, evaluation, call);
}

llvm::SmallVector<Touch, 4> BoundCall::touches() const {
  llvm::SmallVector<Touch, 4> touches;
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
    if (print.is_empty() || (access.base != absent && summary.bases[access.base].is_arguments)) continue;
    // Only a step, not a later part of a scan or a select, has an element of its own.
    const bool is_element = access.role == Role::other && !access.in_load && print.is_known &&
                            print.is_exact && print.spread == 0 && !access.is_choice &&
                            print.width <= std::abs(print.step);
    // Placed fences see a change of any memory, so a small array that is indexed by data may stay on the GPU.
    const std::int64_t largest = has_fences_ && access.depends_on_data ? 64 : Touch::largest_variable;
    const bool is_variable = print.step == 0 && print.span().size() <= largest && !access.is_grid;
    touches.push_back(
        {print, std::uint32_t(k), access.writes(), is_certain(access, print), is_element, is_variable});
  }
  return touches;
}

SpanSet BoundCall::variables() const {
  SpanSet variables;
  for (const Slot& slot : summary.slots) {
    const std::int64_t address = evaluation.address_of(slot);
    if (!slot.in_arguments) variables |= Span{address, address + summary.nodes[slot.node].width / 8};
  }
  for (const Touch& touch : touches()) {
    if (touch.is_variable) variables |= touch.span();
  }
  return variables;
}

bool gains_by_scanning(const Summary& summary) {
  return llvm::any_of(summary.accesses, [](const Access& access) { return access.by_data != absent; });
}

bool is_certain(const Access& access, const Footprint& print) {
  const std::int64_t at_first = print.step * print.first + print.offset;
  const std::int64_t at_last = print.step * print.last + print.offset;
  return access.unconditional && access.base != absent && print.is_known && print.is_exact &&
         print.spread == 0 && print.step != 0 && print.low == std::min(at_first, at_last) &&
         print.high == std::max(at_first, at_last) + print.width;
}

}  // namespace lambdajit
