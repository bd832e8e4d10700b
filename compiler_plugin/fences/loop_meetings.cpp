#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "meetings.hpp"

namespace lambdajit::plugin {
namespace {

using llvm::SCEV;

// The bytes from `start + low` up to `start + high`.
struct Reach {
  const SCEV *start, *low, *high;
};

std::optional<Reach> reach_of(const Meeting& access, const llvm::Loop& nest,
                              llvm::ScalarEvolution& evolution) {
  llvm::Type* word = llvm::Type::getInt64Ty(evolution.getContext());
  const SCEV* zero = evolution.getZero(word);
  Reach reach{evolution.getSCEV(access.place), zero,
              evolution.getTruncateOrZeroExtend(evolution.getSCEV(access.size), word)};
  while (!evolution.isLoopInvariant(reach.start, &nest)) {
    const auto* walk = llvm::dyn_cast<llvm::SCEVAddRecExpr>(reach.start);
    if (walk == nullptr || !walk->isAffine()) return std::nullopt;
    // A count that is not exact may be so large that the product wraps.
    const SCEV* back_edges = evolution.getBackedgeTakenCount(walk->getLoop());
    if (llvm::isa<llvm::SCEVCouldNotCompute>(back_edges)) return std::nullopt;
    const SCEV* way =
        evolution.getMulExpr(walk->getOperand(1), evolution.getTruncateOrZeroExtend(back_edges, word));
    reach = {walk->getStart(), evolution.getAddExpr(reach.low, evolution.getSMinExpr(way, zero)),
             evolution.getAddExpr(reach.high, evolution.getSMaxExpr(way, zero))};
  }
  return reach;
}

}  // namespace

Meetings meetings_of(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  constexpr std::size_t most_ranges = 24;
  constexpr std::int64_t nearby = 1024;
  llvm::Instruction* before = loop.getLoopPreheader()->getTerminator();
  llvm::SCEVExpander expander(evolution, "fence");
  const auto is_at_hand = [&](const SCEV* value) {
    return evolution.isLoopInvariant(value, &loop) && expander.isSafeToExpandAt(value, before);
  };

  // An unrolled loop has many accesses that differ by a constant.
  struct Family {
    lambdajit_meeting kind;
    Reach reach;
    std::int64_t least = 0, most = 0;
  };
  llvm::SmallVector<Family> families;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      for (const Meeting& access : meetings_of(instruction)) {
        if (access.kind != lambdajit_meet_read && access.kind != lambdajit_meet_write) return {Meeting{}};
        const std::optional<Reach> reach = reach_of(access, loop, evolution);
        if (!reach || !is_at_hand(reach->start) || !is_at_hand(reach->low) || !is_at_hand(reach->high))
          return {Meeting{}};
        const auto joins = [&](Family& family) {
          if (family.kind != access.kind || family.reach.low != reach->low ||
              family.reach.high != reach->high)
            return false;
          const std::optional<llvm::APInt> shift =
              evolution.computeConstantDifference(reach->start, family.reach.start);
          if (!shift || shift->abs().ugt(nearby)) return false;
          family.least = std::min(family.least, shift->getSExtValue());
          family.most = std::max(family.most, shift->getSExtValue());
          return true;
        };
        if (llvm::none_of(families, joins)) families.push_back({access.kind, *reach});
        if (families.size() > most_ranges) return {Meeting{}};
      }
    }
  }

  Meetings meetings;
  for (const auto& [kind, reach, least, most] : families) {
    const auto plus = [&](const SCEV* value, std::int64_t number) {
      return evolution.getAddExpr(value, evolution.getConstant(value->getType(), number, /*isSigned=*/true));
    };
    const SCEV* low = plus(reach.low, least);
    meetings.push_back(
        {kind, expander.expandCodeFor(evolution.getAddExpr(reach.start, low), nullptr, before),
         expander.expandCodeFor(evolution.getMinusSCEV(plus(reach.high, most), low), nullptr, before)});
  }
  return meetings;
}

}  // namespace lambdajit::plugin
