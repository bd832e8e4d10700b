// The values that the counters of a step's loops take.
#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include "runtime/compile/analysis/expressions.hpp"

namespace lambdajit {
namespace {

llvm::Value* start_of(const Fact& test) {
  return test.predicate == llvm::CmpInst::ICMP_SLT ? test.left : test.right;
}
llvm::Value* end_of(const Fact& test) {
  return test.predicate == llvm::CmpInst::ICMP_SLT ? test.right : test.left;
}

}  // namespace

// The `start < end` before a loop that runs `end - start` times, or null.
const Fact* Expressions::test_of_count(const llvm::SCEV* back_edges, const Fact* facts) {
  for (unsigned k = 0; facts != nullptr && k < most_facts_searched; facts = facts->earlier, ++k) {
    if ((facts->predicate != llvm::CmpInst::ICMP_SLT && facts->predicate != llvm::CmpInst::ICMP_SGT) ||
        facts->left->getType() != back_edges->getType())
      continue;
    const llvm::SCEV* length =
        evolution_.getMinusSCEV(evolution_.getSCEV(end_of(*facts)), evolution_.getSCEV(start_of(*facts)));
    if (evolution_.getMinusSCEV(length, back_edges)->isOne()) return facts;
  }
  return nullptr;
}

// In a step that skips the loop, `end - start - 1` wraps around. In 64 bits it is merely negative.
NodeId Expressions::count_of(const llvm::SCEV* back_edges, const Fact* facts) {
  const NodeId narrow = range(back_edges, facts);
  const Fact* test =
      nodes_[narrow].uniform || nodes_[narrow].width == 64 ? nullptr : test_of_count(back_edges, facts);
  if (test == nullptr) return narrow;
  const auto wide = [&](llvm::Value* value) {
    return nodes_.resize(range(value, {test, nullptr}), 64, Op::sext);
  };
  return nodes_.offset(nodes_.binary(Op::sub, wide(end_of(*test)), wide(start_of(*test))), -1);
}

// Of a counter that goes up by one. Its start, which may be any row's, must cancel out.
NodeId Expressions::last_of(const llvm::SCEVAddRecExpr& counter, const llvm::SCEV* back_edges,
                            const Fact* facts) {
  const Fact* test = test_of_count(back_edges, facts);
  const unsigned width = width_of(counter.getType());
  if (test != nullptr && width_of(back_edges->getType()) <= width &&
      evolution_.getNoopOrSignExtend(evolution_.getSCEV(start_of(*test)), counter.getType()) ==
          counter.getStart())
    return nodes_.offset(nodes_.resize(range(end_of(*test), {test, nullptr}), width, Op::sext), -1);
  return range(counter.evaluateAtIteration(back_edges, evolution_), facts);
}

NodeId Expressions::recurrence(const llvm::SCEVAddRecExpr& recurrence, NodeId start) {
  const llvm::Loop* loop = recurrence.getLoop();
  llvm::BasicBlock* before = loop->getLoopPredecessor();
  const llvm::SCEV* most = evolution_.getSymbolicMaxBackedgeTakenCount(loop);
  if (!recurrence.isAffine() || before == nullptr || llvm::isa<llvm::SCEVCouldNotCompute>(most) ||
      width_of(most->getType()) == 0) {
    return any(recurrence.getType());
  }
  const Fact* facts = conditions_.on_edge(before, loop->getHeader());
  // A loop that an exception can end may stop far short of its count.
  const bool is_exact =
      evolution_.getBackedgeTakenCount(loop) == most && evolution_.loopHasNoAbnormalExits(loop);
  const NodeId counter = nodes_.make({.op = Op::counter,
                                      .width = nodes_[start].width,
                                      .a = count_of(most, facts),
                                      .value = is_exact ? 1 : 0});
  const NodeId step = range(recurrence.getStepRecurrence(evolution_), facts);
  const NodeId value = nodes_.binary(Op::add, start, nodes_.binary(Op::mul, counter, step));

  // Where a later start makes for fewer iterations, as in an upper triangle or a sparse row, the two cancel
  // in the last value.
  const NodeId back_edges = nodes_[counter].a;
  const unsigned width = nodes_[value].width;
  const bool starts_by_data = loads_ == Loads::named && nodes_.depends_on_data(start);
  if (!is_exact || !(recurrence.hasNoSignedWrap() || (starts_by_data && recurrence.hasNoUnsignedWrap())) ||
      !recurrence.getStepRecurrence(evolution_)->isOne() || recurrence.getType()->isPointerTy() ||
      nodes_[start].uniform || nodes_[counter].op != Op::counter || nodes_[back_edges].uniform)
    return value;
  return nodes_.make({.op = Op::clamp,
                      .width = std::uint8_t(width),
                      .predicate = recurrence.hasNoSignedWrap() ? Predicate::sle : Predicate::ule,
                      .a = value,
                      .b = starts_by_data
                               ? last_of(recurrence, most, facts)
                               : nodes_.binary(Op::add, start, nodes_.resize(back_edges, width, Op::zext))});
}

}  // namespace lambdajit
