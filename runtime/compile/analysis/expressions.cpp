#include "runtime/compile/analysis/expressions.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SaveAndRestore.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/effects.hpp"

namespace lambdajit {
namespace {

using llvm::dyn_cast;
using llvm::isa;

// Beyond these, values count as unknown: a huge lambda costs precision rather than time or stack.
constexpr unsigned deepest_expression = 400;
constexpr unsigned most_translations = 200'000;

Predicate translate(llvm::CmpInst::Predicate predicate) {
  switch (predicate) {
    case llvm::CmpInst::ICMP_EQ: return Predicate::eq;
    case llvm::CmpInst::ICMP_NE: return Predicate::ne;
    case llvm::CmpInst::ICMP_ULT: return Predicate::ult;
    case llvm::CmpInst::ICMP_ULE: return Predicate::ule;
    case llvm::CmpInst::ICMP_UGT: return Predicate::ugt;
    case llvm::CmpInst::ICMP_UGE: return Predicate::uge;
    case llvm::CmpInst::ICMP_SLT: return Predicate::slt;
    case llvm::CmpInst::ICMP_SLE: return Predicate::sle;
    case llvm::CmpInst::ICMP_SGT: return Predicate::sgt;
    default: return Predicate::sge;
  }
}

std::optional<Op> binary_op_of(const llvm::Operator& value) {
  if (const auto* extreme = dyn_cast<llvm::MinMaxIntrinsic>(&value)) {
    const bool is_min = llvm::ICmpInst::isLT(extreme->getPredicate());
    return extreme->isSigned() ? (is_min ? Op::smin : Op::smax) : (is_min ? Op::umin : Op::umax);
  }
  const auto* disjoint = dyn_cast<llvm::PossiblyDisjointInst>(&value);
  switch (value.getOpcode()) {
    case llvm::Instruction::Add: return Op::add;
    case llvm::Instruction::Sub: return Op::sub;
    case llvm::Instruction::Mul: return Op::mul;
    case llvm::Instruction::Shl: return Op::shl;
    case llvm::Instruction::LShr: return Op::lshr;
    case llvm::Instruction::AShr: return Op::ashr;
    case llvm::Instruction::UDiv: return Op::udiv;
    case llvm::Instruction::SDiv: return Op::sdiv;
    case llvm::Instruction::URem: return Op::urem;
    case llvm::Instruction::SRem: return Op::srem;
    case llvm::Instruction::And: return Op::bit_and;
    case llvm::Instruction::Or: return disjoint != nullptr && disjoint->isDisjoint() ? Op::add : Op::bit_or;
    case llvm::Instruction::Xor: return Op::bit_xor;
    default: return std::nullopt;
  }
}

std::optional<Op> binary_op_of(const llvm::SCEV& expression) {
  switch (expression.getSCEVType()) {
    case llvm::scAddExpr: return Op::add;
    case llvm::scMulExpr: return Op::mul;
    case llvm::scUDivExpr: return Op::udiv;
    case llvm::scSMinExpr: return Op::smin;
    case llvm::scSMaxExpr: return Op::smax;
    case llvm::scUMinExpr:
    case llvm::scSequentialUMinExpr: return Op::umin;
    case llvm::scUMaxExpr: return Op::umax;
    default: return std::nullopt;
  }
}

// Once a local static is initialised, its guard never changes. Until then a step reaches the initialisation,
// which is an effect, and then no slot is lifted.
bool reads_guard_of_static(const llvm::LoadInst& load) {
  return load.getPointerOperand()->getName().starts_with("_ZGV");
}

bool passes_pointer_on(const llvm::Value* value) {
  return isa<llvm::GEPOperator, llvm::SelectInst, llvm::PHINode, llvm::FreezeInst>(value);
}

}  // namespace

unsigned width_of(const llvm::Type* type) {
  if (type->isPointerTy()) return type->getPointerAddressSpace() == 0 ? 64 : 0;
  return type->isIntegerTy() && type->getIntegerBitWidth() <= 64 ? type->getIntegerBitWidth() : 0;
}

llvm::SmallVector<llvm::Value*, 2> origins_of(llvm::Value* pointer) {
  llvm::SmallSetVector<llvm::Value*, 8> seen;
  llvm::SmallVector<llvm::Value*, 2> origins;
  seen.insert(pointer);
  for (std::size_t k = 0; k < seen.size(); ++k) {
    if (!passes_pointer_on(seen[k])) {
      origins.push_back(seen[k]);
      continue;
    }
    for (llvm::Value* operand : llvm::cast<llvm::User>(seen[k])->operands()) {
      if (operand->getType()->isPointerTy()) seen.insert(operand);
    }
  }
  return origins;
}

Expressions::Expressions(llvm::Function& function, Vocabulary& vocabulary, Loads loads)
    : function_(function),
      loads_(loads),
      vocabulary_(vocabulary),
      nodes_(vocabulary.nodes),
      dominators_(function),
      loops_(dominators_),
      library_description_(function.getParent()->getTargetTriple()),
      library_(library_description_),
      assumptions_(function),
      evolution_(function, library_, assumptions_, dominators_, loops_),
      conditions_(dominators_) {}

bool Expressions::runs_once_per_step(llvm::BasicBlock* block) const {
  return loops_.getLoopFor(block) == nullptr && llvm::all_of(function_, [&](const llvm::BasicBlock& other) {
           return !isa<llvm::ReturnInst>(other.getTerminator()) || dominators_.dominates(block, &other);
         });
}

NodeId Expressions::uniform_count(const llvm::SCEV* count) {
  const NodeId node = isa<llvm::SCEVCouldNotCompute>(count) ? absent : range(count, nullptr);
  return node != absent && nodes_[node].uniform ? node : absent;
}

NodeId Expressions::likely_back_edges_of_list(llvm::LoadInst& load) {
  const auto* walk = dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(load.getPointerOperand()));
  const llvm::Loop* loop = loops_.getLoopFor(load.getParent());
  if (loop == nullptr) return absent;
  const NodeId address = range(load.getPointerOperand(), load.getParent());
  const bool starts_alike = walk != nullptr && nodes_[range(walk->getStart(), nullptr)].uniform;
  if (!starts_alike && (nodes_.depends_on_data(address) || nodes_.depends_on_step(address))) return absent;
  // A loop over pointers that a callee may throw out of has a count only if they are a whole number apart.
  llvm::SmallVector<const llvm::SCEVPredicate*> unchecked;
  return uniform_count(evolution_.getPredicatedSymbolicMaxBackedgeTakenCount(loop, unchecked));
}

bool Expressions::loops_end(llvm::function_ref<bool(llvm::BasicBlock*)> counts) {
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&function_);
  return !llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, loops_) &&
         llvm::all_of(loops_.getLoopsInPreorder(), [&](llvm::Loop* loop) {
           return !counts(loop->getHeader()) ||
                  uniform_count(evolution_.getSymbolicMaxBackedgeTakenCount(loop)) != absent;
         });
}

bool Expressions::may_trap(std::vector<NodeId>& signed_divisors) {
  const auto traps = [&](llvm::Instruction& instruction) {
    if (instruction.isIntDivRem() && !llvm::isSafeToSpeculativelyExecute(&instruction)) {
      const NodeId divisor = uniform(instruction.getOperand(1));
      if (divisor == absent || !runs_once_per_step(instruction.getParent())) return true;
      // By zero, the first step would trap too.
      if (llvm::is_contained({llvm::Instruction::SDiv, llvm::Instruction::SRem}, instruction.getOpcode()))
        signed_divisors.push_back(divisor);
      return false;
    }
    const auto* call = dyn_cast<llvm::CallBase>(&instruction);
    // Such a function indexes a table that has an entry for each character.
    if (call != nullptr && uses_only_locale(*call)) {
      const llvm::ConstantRange characters(llvm::APInt(32, -128, true), llvm::APInt(32, 256));
      return !characters.contains(evolution_.getSignedRange(evolution_.getSCEV(call->getArgOperand(0))));
    }
    if (call != nullptr && may_be_replaced(*call)) return true;  // It parses, and may set `errno`.
    const bool recurses = call != nullptr && call->getCalledFunction() != nullptr &&
                          !call->getCalledFunction()->isDeclaration();
    return recurses || isa<llvm::UnreachableInst, llvm::AllocaInst>(instruction);
  };
  return !loops_end([](llvm::BasicBlock*) { return true; }) ||
         llvm::any_of(llvm::instructions(function_), traps);
}

bool Expressions::may_abort(std::vector<NodeId>& divisors) {
  return llvm::any_of(llvm::instructions(function_), [&](llvm::Instruction& instruction) {
    if (instruction.isIntDivRem() && !llvm::isSafeToSpeculativelyExecute(&instruction)) {
      const NodeId divisor = uniform(instruction.getOperand(1));
      if (divisor != absent) divisors.push_back(divisor);
      return divisor == absent;
    }
    const auto* call = dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr && (aborts(*call) || (call->getCalledFunction() != nullptr &&
                                                 !call->getCalledFunction()->isDeclaration()));
  });
}

NodeId Expressions::any(const llvm::Type* type) {
  return nodes_.leaf(Op::any, width_of(type) != 0 ? width_of(type) : 64);
}

NodeId Expressions::leaf(llvm::Value* value) {
  if (value == function_.getArg(0)) return nodes_.leaf(Op::arguments);
  if (const std::uint32_t slot = marked_slot(*value); slot != absent) return vocabulary_.slots[slot];
  if (isa<llvm::ConstantPointerNull>(value)) return nodes_.constant(0);
  if (auto* number = dyn_cast<llvm::ConstantInt>(value); number && width_of(value->getType()) != 0) {
    return nodes_.constant(number->getSExtValue(), number->getBitWidth());
  }
  if (const auto* symbol = dyn_cast<llvm::GlobalValue>(value)) {
    if (symbol->isThreadLocal()) return absent;
    const auto entry = vocabulary_.addresses.find(value->getName());
    return entry != vocabulary_.addresses.end() ? nodes_.leaf(Op::global, 64, entry->second) : absent;
  }
  auto* load = dyn_cast<llvm::LoadInst>(value);
  if (load == nullptr || vocabulary_.has_all_slots) return absent;
  if ((!load->isSimple() && !reads_guard_of_static(*load)) || !load->getType()->isSingleValueType())
    return absent;
  const llvm::TypeSize bits = function_.getDataLayout().getTypeSizeInBits(load->getType());
  if (bits.isScalable() || bits > 64 || bits % 8 != 0) return absent;
  const NodeId address = uniform(load->getPointerOperand());
  if (address == absent || vocabulary_.written.contains(address)) return absent;
  return nodes_.make({.op = Op::load, .width = std::uint8_t(bits), .a = address});
}

NodeId Expressions::pointer_offset(llvm::GEPOperator& step, Operand operand) {
  llvm::APInt fixed(64, 0);
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
  NodeId sum = operand(step.getPointerOperand());
  if (sum == absent || !step.collectOffset(function_.getDataLayout(), 64, indices, fixed)) return absent;
  for (const auto& [index, scale] : indices) {
    const NodeId term = width_of(index->getType()) != 0 ? operand(index) : absent;
    if (term == absent) return absent;
    const NodeId wide = nodes_.resize(term, 64, Op::sext);
    sum = nodes_.binary(Op::add, sum, nodes_.binary(Op::mul, wide, nodes_.constant(scale.getSExtValue())));
  }
  return nodes_.offset(sum, fixed.getSExtValue());
}

// `absent` if the operation is not understood, or an operand is absent.
NodeId Expressions::operation(llvm::Value* value, Operand operand) {
  auto* user = dyn_cast<llvm::Operator>(value);
  const unsigned width = width_of(value->getType());
  if (user == nullptr || width == 0 || user->getNumOperands() == 0) return absent;
  if (auto* step = dyn_cast<llvm::GEPOperator>(user)) return pointer_offset(*step, operand);
  if (width_of(user->getOperand(0)->getType()) == 0) return absent;

  const std::optional<Op> op = binary_op_of(*user);
  const auto* comparison = dyn_cast<llvm::ICmpInst>(user);
  if (op || comparison != nullptr) {
    const NodeId a = operand(user->getOperand(0));
    const NodeId b = a != absent ? operand(user->getOperand(1)) : absent;
    if (b == absent) return absent;
    if (op) return nodes_.binary(*op, a, b);
    return nodes_.make(
        {.op = Op::compare, .width = 1, .predicate = translate(comparison->getPredicate()), .a = a, .b = b});
  }

  const auto* intrinsic = dyn_cast<llvm::IntrinsicInst>(user);
  const bool is_abs = intrinsic != nullptr && intrinsic->getIntrinsicID() == llvm::Intrinsic::abs;
  const unsigned opcode = user->getOpcode();
  if (!is_abs && !llvm::Instruction::isCast(opcode) && opcode != llvm::Instruction::Freeze) return absent;
  const NodeId a = operand(user->getOperand(0));
  if (a == absent) return absent;
  if (is_abs) return nodes_.binary(Op::smax, a, nodes_.binary(Op::sub, nodes_.constant(0, width), a));
  return nodes_.resize(a, width, opcode == llvm::Instruction::SExt ? Op::sext : Op::zext);
}

std::optional<Expressions::Choice> Expressions::as_choice(llvm::Value* value) const {
  if (auto* choice = dyn_cast<llvm::SelectInst>(value))
    return Choice{choice->getCondition(), choice->getTrueValue(), choice->getFalseValue()};
  auto* join = dyn_cast<llvm::PHINode>(value);
  if (join == nullptr || join->getNumIncomingValues() != 2 ||
      !dominators_.isReachableFromEntry(join->getParent()))
    return std::nullopt;
  llvm::BasicBlock* fork = dominators_.getNode(join->getParent())->getIDom()->getBlock();
  auto* branch = dyn_cast<llvm::BranchInst>(fork->getTerminator());
  if (branch == nullptr || !branch->isConditional()) return std::nullopt;
  const auto leads_to = [&](unsigned way, unsigned incoming) {
    const llvm::BasicBlockEdge edge(fork, branch->getSuccessor(way));
    return edge.isSingleEdge() && dominators_.dominates(edge, join->getOperandUse(incoming));
  };
  for (const unsigned k : {0U, 1U}) {
    if (leads_to(0, k) && leads_to(1, 1 - k))
      return Choice{branch->getCondition(), join->getIncomingValue(k), join->getIncomingValue(1 - k)};
  }
  return std::nullopt;
}

NodeId Expressions::uniform(llvm::Value* value) {
  if (const auto [known, added] = uniforms_.try_emplace(value, absent); !added) return known->second;
  const llvm::SaveAndRestore deeper(depth_, depth_ + 1);
  if (depth_ > deepest_expression) return absent;

  NodeId node = leaf(value);
  if (const std::optional<Choice> choice = as_choice(value); choice && width_of(value->getType()) != 0) {
    const NodeId a = uniform(choice->condition);
    const NodeId b = a != absent ? uniform(choice->if_true) : absent;
    const NodeId c = b != absent ? uniform(choice->if_false) : absent;
    if (c != absent) {
      node = nodes_.make({.op = Op::select, .width = nodes_[b].width, .a = a, .b = b, .c = c});
    }
  } else if (node == absent) {
    node = operation(value, [&](llvm::Value* operand) { return uniform(operand); });
  }
  return uniforms_[value] = node;
}

NodeId Expressions::range(llvm::Value* value, Where where) {
  if (!value->getType()->isPointerTy()) where.origin = nullptr;
  if (where.origin != nullptr && !passes_pointer_on(value)) {
    if (value != where.origin) return nodes_.leaf(Op::nothing);
    where.origin = nullptr;
  }
  if (width_of(value->getType()) == 0) return any(value->getType());
  if (where.origin == nullptr && uniform(value) != absent) return uniform(value);

  // A cycle that is no counted loop meets the `any` left here.
  const std::tuple key(value, where.facts, where.origin);
  if (const auto [known, added] = ranges_.try_emplace(key, any(value->getType())); !added)
    return known->second;
  const llvm::SaveAndRestore deeper(depth_, depth_ + 1);
  if (depth_ > deepest_expression || ranges_.size() > most_translations) return any(value->getType());

  const NodeId unclamped = unclamped_range(value, where);
  const NodeId node =
      apply_facts(unclamped, evolution_.getSCEV(value), where.facts,
                  /*with_offsets=*/nodes_[unclamped].op == Op::any || nodes_[unclamped].op == Op::data);
  return ranges_[key] = node;
}

NodeId Expressions::unclamped_range(llvm::Value* value, Where where) {
  if (value == function_.getArg(1)) return nodes_.leaf(Op::index);
  if (auto* phi = dyn_cast<llvm::PHINode>(value)) return merge(*phi, where.origin);
  if (auto* choice = dyn_cast<llvm::SelectInst>(value)) {
    const auto arm = [&](llvm::Value* result, bool outcome) {
      return range(result, {conditions_.given(where.facts, choice->getCondition(), outcome), where.origin});
    };
    const NodeId condition = uniform(choice->getCondition());
    const NodeId b = arm(choice->getTrueValue(), true);
    const NodeId c = arm(choice->getFalseValue(), false);
    if (condition == absent) return nodes_.binary(Op::either, b, c);
    return nodes_.make({.op = Op::select, .width = nodes_[b].width, .a = condition, .b = b, .c = c});
  }
  if (isa<llvm::ICmpInst>(value)) return any(value->getType());
  if (auto* load = dyn_cast<llvm::LoadInst>(value);
      load != nullptr && loads_ == Loads::named && load->getType()->isIntegerTy())
    return data_of(*load);
  const NodeId node = operation(value, [&](llvm::Value* operand) { return range(operand, where); });
  return node != absent ? node : any(value->getType());
}

NodeId Expressions::data_of(llvm::LoadInst& load, std::int64_t shift) {
  const unsigned width = width_of(load.getType());
  if (!load.isSimple() || !llvm::is_contained({8U, 16U, 32U, 64U}, width) ||
      8 * load.getAlign().value() < width)
    return any(load.getType());
  return nodes_.make({.op = Op::data,
                      .width = std::uint8_t(width),
                      .a = nodes_.offset(range(load.getPointerOperand(), load.getParent()), shift),
                      .value = load.getType()->isPointerTy() ? 1 : 0});
}

NodeId Expressions::offset_from(llvm::Value* origin, llvm::Value* pointer, llvm::BasicBlock* block) {
  const llvm::SCEV* offset = evolution_.getMinusSCEV(evolution_.getSCEV(pointer), evolution_.getSCEV(origin));
  return isa<llvm::SCEVCouldNotCompute>(offset) ? nodes_.leaf(Op::any) : range(offset, conditions_.in(block));
}

NodeId Expressions::merge(llvm::PHINode& phi, llvm::Value* origin) {
  llvm::BasicBlock* block = phi.getParent();
  const auto incoming = [&](llvm::BasicBlock* from) {
    return range(phi.getIncomingValueForBlock(from), {conditions_.on_edge(from, block), origin});
  };
  if (loops_.isLoopHeader(block)) {
    const llvm::Loop* loop = loops_.getLoopFor(block);
    const auto* counted = dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(&phi));
    llvm::BasicBlock* before = loop->getLoopPredecessor();
    if (counted == nullptr) return remembered(phi, origin);
    if (counted->getLoop() != loop || before == nullptr) return any(phi.getType());
    return recurrence(*counted, incoming(before));
  }
  NodeId merged = nodes_.leaf(Op::nothing, width_of(phi.getType()));
  for (llvm::BasicBlock* from : phi.blocks()) {
    const NodeId steps = guard(conditions_.on_edge(from, block));
    const NodeId value = incoming(from);
    merged =
        nodes_.binary(Op::either, merged,
                      nodes_.make({.op = Op::when, .width = nodes_[value].width, .a = steps, .b = value}));
  }
  return merged;
}

// A variable that a loop only ever assigns, such as the best entry so far, is one of the values assigned.
NodeId Expressions::remembered(llvm::PHINode& variable, llvm::Value* origin) {
  const unsigned width = width_of(variable.getType());
  NodeId values = nodes_.leaf(Op::nothing, width);
  bool is_known = true;
  llvm::SmallSetVector<llvm::Instruction*, 8> choices;
  const auto assign = [&](llvm::Value* value, const Fact* facts) {
    if (isa<llvm::PHINode, llvm::SelectInst>(value) && uniform(value) == absent &&
        isa<llvm::SCEVUnknown>(evolution_.getSCEV(value))) {
      choices.insert(llvm::cast<llvm::Instruction>(value));
      return;
    }
    const NodeId one = range(value, {facts, origin});
    is_known = is_known && nodes_[one].op != Op::any;
    // Never folded to `one`, which stands for the value of the current iteration.
    values = nodes_.make({.op = Op::either, .width = std::uint8_t(width), .a = values, .b = one});
  };
  choices.insert(&variable);
  for (std::size_t k = 0; k < choices.size() && is_known; ++k) {
    llvm::BasicBlock* block = choices[k]->getParent();
    if (auto* choice = dyn_cast<llvm::SelectInst>(choices[k])) {
      assign(choice->getTrueValue(), conditions_.given(conditions_.in(block), choice->getCondition(), true));
      assign(choice->getFalseValue(),
             conditions_.given(conditions_.in(block), choice->getCondition(), false));
      continue;
    }
    const auto* join = llvm::cast<llvm::PHINode>(choices[k]);
    for (llvm::BasicBlock* from : join->blocks())
      assign(join->getIncomingValueForBlock(from), conditions_.on_edge(from, block));
  }
  return is_known ? values : any(variable.getType());
}

NodeId Expressions::range(const llvm::SCEV* expression, const Fact* facts) {
  const unsigned width = width_of(expression->getType());
  const llvm::SaveAndRestore deeper(depth_, depth_ + 1);
  if (width == 0 || depth_ > deepest_expression || expression->getExpressionSize() > 200) {
    return any(expression->getType());
  }
  if (const auto* number = dyn_cast<llvm::SCEVConstant>(expression)) return uniform(number->getValue());
  if (const auto* unknown = dyn_cast<llvm::SCEVUnknown>(expression)) {
    return range(unknown->getValue(), {facts, nullptr});
  }

  NodeId node = any(expression->getType());
  if (const auto* cast = dyn_cast<llvm::SCEVCastExpr>(expression)) {
    node = nodes_.resize(range(cast->getOperand(), facts), width,
                         isa<llvm::SCEVSignExtendExpr>(cast) ? Op::sext : Op::zext);
  } else if (const auto* counted = dyn_cast<llvm::SCEVAddRecExpr>(expression)) {
    node = recurrence(*counted, range(counted->getStart(), facts));
  } else if (const std::optional<Op> op = binary_op_of(*expression)) {
    node = range(expression->operands().front(), facts);
    for (const llvm::SCEV* operand : expression->operands().drop_front()) {
      node = nodes_.binary(*op, node, range(operand, facts));
    }
  }
  return apply_facts(node, expression, facts, /*with_offsets=*/true);
}

// `with_offsets` also uses facts about the expression plus a constant, which is how the optimiser writes
// a test of both ends of a range.
NodeId Expressions::apply_facts(NodeId node, const llvm::SCEV* expression, const Fact* facts,
                                bool with_offsets) {
  if (nodes_[node].uniform) return node;
  const auto apply = [&](const Fact& fact, llvm::Value* subject, llvm::CmpInst::Predicate predicate,
                         llvm::Value* bound) {
    if (subject->getType() != expression->getType() || isa<llvm::Constant>(subject)) return;
    const llvm::SCEV* tested = evolution_.getSCEV(subject);
    std::int64_t offset = 0;
    if (tested != expression) {
      const auto difference =
          with_offsets ? evolution_.computeConstantDifference(tested, expression) : std::nullopt;
      if (!difference) return;
      offset = difference->getSExtValue();
    }
    const NodeId limit = range(bound, {fact.earlier, nullptr});
    if (nodes_[limit].op == Op::any) return;
    const NodeId clamped = nodes_.make({.op = Op::clamp,
                                        .width = nodes_[node].width,
                                        .predicate = translate(predicate),
                                        .a = nodes_.offset(node, offset),
                                        .b = limit});
    node = nodes_.offset(clamped, std::int64_t(-std::uint64_t(offset)));
  };
  for (unsigned k = 0; facts != nullptr && k < most_facts_searched; facts = facts->earlier, ++k) {
    apply(*facts, facts->left, facts->predicate, facts->right);
    apply(*facts, facts->right, llvm::CmpInst::getSwappedPredicate(facts->predicate), facts->left);
  }
  return node;
}

NodeId Expressions::guard_by_edges(llvm::BasicBlock* block) {
  if (!block->hasNPredecessorsOrMore(2) || loops_.isLoopHeader(block)) return guard(block);
  NodeId steps = nodes_.leaf(Op::nothing);
  for (llvm::BasicBlock* from : llvm::predecessors(block))
    steps = nodes_.binary(Op::either, steps, guard(conditions_.on_edge(from, block)));
  return steps;
}

NodeId Expressions::guard(const Fact* facts) {
  if (facts == nullptr) return nodes_.leaf(Op::index);
  if (const auto known = guards_.find(facts); known != guards_.end()) return known->second;
  NodeId steps = guard(facts->earlier);
  if (!facts->is_assumed && width_of(facts->left->getType()) != 0) {
    const NodeId left = range(facts->left, {facts->earlier, nullptr});
    const NodeId right = range(facts->right, {facts->earlier, nullptr});
    if (!nodes_.depends_on_data(left) && !nodes_.depends_on_data(right)) {
      steps = nodes_.make(
          {.op = Op::guard, .predicate = translate(facts->predicate), .a = steps, .b = left, .c = right});
    }
  }
  return guards_[facts] = steps;
}

}  // namespace lambdajit
