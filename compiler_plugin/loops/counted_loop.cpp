#include "counted_loop.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "normalise.hpp"

namespace lambdajit::plugin {
namespace {

using llvm::BasicBlock;
using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

// A loop of simple steps that is known to be shorter than either of these is left alone.
constexpr std::uint64_t fewest_simple_steps = 1000, fewest_instructions = 1 << 20;

llvm::Error because(const llvm::Twine& text) { return llvm::createStringError(text); }

// All that an iteration computes from a variable.
class Chain {
 public:
  Chain(llvm::PHINode& phi, const llvm::Loop& loop)
      : next_(phi.getIncomingValueForBlock(loop.getLoopLatch())) {
    links_.insert(&phi);
    for (std::size_t k = 0; k < links_.size(); ++k) {
      for (llvm::User* user : links_[k]->users()) {
        if (loop.contains(llvm::cast<Instruction>(user))) links_.insert(llvm::cast<Instruction>(user));
      }
    }
  }

  llvm::SmallVector<Instruction*> links() const { return llvm::to_vector(links_); }
  bool is_unread() const { return links_.size() == 1 && next_ != links_[0]; }
  bool is_sum() const {
    return has(next_) &&
           llvm::all_of(llvm::drop_begin(links_), [&](Instruction* link) { return adds_to_it(*link); });
  }
  bool may_be_regrouped() const {
    return llvm::all_of(links_, [](Instruction* link) {
      return isa<llvm::PHINode, llvm::SelectInst>(link) || !isa<llvm::FPMathOperator>(link) ||
             link->hasAllowReassoc();
    });
  }
  // False only if no proof could find it to be a cell.
  bool may_be_cell() const {
    return llvm::none_of(links_, [](Instruction* link) {
      const auto* call = dyn_cast<llvm::IntrinsicInst>(link);
      return isa<llvm::LoadInst, llvm::StoreInst, llvm::GetElementPtrInst>(link) || link->isShift() ||
             link->isIntDivRem() ||
             (isa<llvm::BinaryOperator>(link) && link->getType()->isFPOrFPVectorTy()) ||
             (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fmuladd);
    });
  }

 private:
  bool has(Value* value) const { return links_.contains(dyn_cast<Instruction>(value)); }

  bool adds_to_it(Instruction& link) const {
    const auto in_chain = [&](Value* value) { return has(value); };
    const auto is_only = [&](unsigned k) {
      return has(link.getOperand(k)) && llvm::count_if(link.operands(), in_chain) == 1;
    };
    switch (link.getOpcode()) {
      case Instruction::PHI: return llvm::all_of(link.operands(), in_chain);
      case Instruction::Select:
        return !has(link.getOperand(0)) && has(link.getOperand(1)) && has(link.getOperand(2));
      case Instruction::Add:
      case Instruction::FAdd: return is_only(0) || is_only(1);
      case Instruction::Sub:
      case Instruction::FSub: return is_only(0);
      default:
        const auto* call = dyn_cast<llvm::IntrinsicInst>(&link);
        return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fmuladd && is_only(2);
    }
  }

  Value* next_;
  llvm::SmallSetVector<Instruction*, 16> links_;
};

class Reader {
 public:
  Reader(const llvm::Loop& loop, llvm::FunctionAnalysisManager& analyses)
      : loop_(loop),
        function_(*loop.getHeader()->getParent()),
        evolution_(analyses.getResult<llvm::ScalarEvolutionAnalysis>(function_)),
        aliases_(analyses.getResult<llvm::AAManager>(function_)),
        expander_(evolution_, "loop") {}

  llvm::Expected<CountedLoop> read(bool is_vouched) {
    found_.preheader = loop_.getLoopPreheader();
    found_.header = loop_.getHeader();
    found_.latch = loop_.getLoopLatch();
    found_.blocks.insert_range(loop_.blocks());
    auto* test = dyn_cast<llvm::BranchInst>(found_.header->getTerminator());
    if (found_.preheader == nullptr || found_.latch == nullptr || test == nullptr ||
        !loop_.isLoopExiting(found_.header) || !isa<llvm::ICmpInst>(test->getCondition()) ||
        llvm::any_of(*found_.header, [](const Instruction& instruction) {
          return instruction.mayHaveSideEffects() && !instruction.isLifetimeStartOrEnd();
        }))
      return because(unknown_count);
    found_.body = test->getSuccessor(loop_.contains(test->getSuccessor(0)) ? 0 : 1);
    if (llvm::Error error = find_exits()) return error;
    if (llvm::Error error = find_carried(is_vouched)) return error;
    if (llvm::Error error = find_count(*llvm::cast<llvm::ICmpInst>(test->getCondition()))) return error;
    return std::move(found_);
  }

 private:
  static constexpr const char* unknown_count = "its count is not known when it starts";

  Instruction* before() const { return found_.preheader->getTerminator(); }
  Value* expand(const llvm::SCEV* value) {
    return expander_.isSafeToExpandAt(value, before()) ? expander_.expandCodeFor(value, nullptr, before())
                                                       : nullptr;
  }
  bool writes_memory() const {
    return llvm::any_of(found_.blocks, [](const BasicBlock* block) {
      return llvm::any_of(*block, [](const Instruction& store) {
        return isa<llvm::StoreInst>(store) &&
               !isa<llvm::AllocaInst>(llvm::getUnderlyingObject(store.getOperand(1)));
      });
    });
  }

  llvm::Error find_exits() {
    llvm::SmallVector<llvm::Loop::Edge> exits;
    loop_.getExitEdges(exits);
    llvm::SmallPtrSet<BasicBlock*, 8> after_loop;
    for (BasicBlock* next : llvm::successors(found_.header)) after_loop.insert_range(dead_end_from(*next));
    for (const auto& [from, to] : exits) {
      if (from == found_.header || to->isEHPad()) continue;
      // A `break` may lead to an `exit` too, but then to where the loop ends anyway.
      const llvm::SmallVector<BasicBlock*> path = dead_end_from(*to);
      if (!path.empty() &&
          llvm::none_of(path, [&](BasicBlock* block) { return after_loop.contains(block); })) {
        found_.dead_ends.insert_range(path);
      } else {
        found_.skeleton = lambdajit_search;
      }
    }
    // A path that others share may use their values.
    for (BasicBlock* block : found_.dead_ends) {
      const auto is_ours = [&](BasicBlock* from) {
        return loop_.contains(from) || found_.dead_ends.contains(from);
      };
      if (!llvm::all_of(llvm::predecessors(block), is_ours) && block->size() > 1)
        return because("it shares a path that throws with other code");
    }
    if (llvm::any_of(found_.blocks, [](const BasicBlock* block) {
          return block->isEHPad() || block->hasAddressTaken() ||
                 !isa<llvm::BranchInst, llvm::SwitchInst, llvm::InvokeInst>(block->getTerminator());
        }))
      return because("it has a try block or a computed jump");
    return found_.skeleton == lambdajit_search && writes_memory()
               ? because("it may end early, after it has written memory")
               : llvm::Error::success();
  }

  std::optional<Carried> as_counter(llvm::PHINode& phi, Value* start) {
    const auto* counter = evolution_.isSCEVable(phi.getType())
                              ? dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(&phi))
                              : nullptr;
    if (counter == nullptr || counter->getLoop() != &loop_ || !counter->isAffine()) return std::nullopt;
    Value* stride = expand(counter->getOperand(1));
    if (stride == nullptr) return std::nullopt;
    const auto* fixed = dyn_cast<llvm::ConstantInt>(stride);
    const unsigned bits = stride->getType()->getIntegerBitWidth();
    const bool never_wraps = fixed != nullptr && (bits == 32 || bits == 64) && phi.getType()->isIntegerTy() &&
                             counter->hasNoSignedWrap() && fixed->getValue().isSignedIntN(16);
    if (never_wraps)
      found_.most_steps = std::min(found_.most_steps, llvm::maxIntN(bits) / std::abs(fixed->getSExtValue()));
    return Carried{&phi, Carried::counter, start, stride, never_wraps};
  }

  llvm::Error find_carried(bool is_vouched) {
    found_.most_steps = std::int64_t{1} << 46;
    bool are_all_sums = true;
    bool has_floating_sum = false;
    for (llvm::PHINode& phi : found_.header->phis()) {
      Value* start = phi.getIncomingValueForBlock(found_.preheader);
      if (const std::optional<Carried> counter = as_counter(phi, start)) {
        found_.carried.push_back(*counter);
        continue;
      }
      if (found_.skeleton == lambdajit_search) return because("it may end early, and carries a variable");
      const Chain chain(phi, loop_);
      found_.carried.push_back({&phi, chain.is_unread() ? Carried::last : Carried::cell, start});
      found_.carried.back().links = chain.links();
      if (chain.is_unread()) continue;
      const bool is_floating = phi.getType()->isFloatTy() || phi.getType()->isDoubleTy();
      if (!is_floating && (!phi.getType()->isIntegerTy() || phi.getType()->getIntegerBitWidth() > 64))
        return because("an iteration uses a value from the one before");
      if (is_floating && chain.is_sum() && !is_vouched && !chain.may_be_regrouped())
        return because(
            "its floating-point sum must keep its order; `#pragma lambdajit loop par` would free that");
      if (!chain.is_sum() && !chain.may_be_cell())
        return because("an iteration uses a value from the one before");
      are_all_sums = are_all_sums && chain.is_sum();
      has_floating_sum = has_floating_sum || (is_floating && chain.is_sum());
    }
    if (has_floating_sum && !are_all_sums)
      return because("it carries another variable beside a floating-point sum");
    // Threads may share a cell only once it is proven to be one.
    if (is_vouched && are_all_sums && found_.skeleton == lambdajit_map) found_.policy = lambdajit_par;
    for (Carried& variable : found_.carried) {
      if (variable.kind != Carried::cell || !(has_floating_sum || found_.policy == lambdajit_par)) continue;
      variable.kind = Carried::sum;
      found_.skeleton = lambdajit_reduce;
    }
    return llvm::Error::success();
  }

  // The header runs at least once, so whatever it reads can be read just before. Null if the value varies.
  Value* on_entry(Value* value, llvm::SmallVectorImpl<llvm::LoadInst*>& reads) {
    auto* original = dyn_cast<Instruction>(value);
    if (original == nullptr || !loop_.contains(original)) return value;
    auto* load = dyn_cast<llvm::LoadInst>(original);
    if (isa<llvm::PHINode>(original) ||
        (load != nullptr ? !load->isSimple() : original->mayReadOrWriteMemory()))
      return nullptr;
    llvm::SmallVector<Value*, 4> operands;
    for (Value* operand : original->operands()) {
      if (operands.emplace_back(on_entry(operand, reads)) == nullptr) return nullptr;
    }
    Instruction* copy = original->clone();
    for (const auto [k, operand] : llvm::enumerate(operands)) copy->setOperand(k, operand);
    copy->insertBefore(before()->getIterator());
    const auto may_write_it = [&](const BasicBlock* block) {
      return llvm::any_of(*block, [&](const Instruction& other) {
        return llvm::isModSet(aliases_.getModRefInfo(&other, llvm::MemoryLocation::get(load)));
      });
    };
    if (load != nullptr && llvm::any_of(found_.blocks, may_write_it))
      reads.push_back(llvm::cast<llvm::LoadInst>(copy));
    return copy;
  }

  llvm::Error find_count(llvm::ICmpInst& test) {
    const std::array<Value*, 2> sides{test.getOperand(0), test.getOperand(1)};
    for (const auto [k, side] : llvm::enumerate(sides)) {
      llvm::SmallVector<llvm::LoadInst*> reads;
      if (Value* fixed = on_entry(side, reads)) {
        test.setOperand(k, fixed);
        found_.bound_reads.append(reads);
      }
    }
    evolution_.forgetLoop(&loop_);
    const llvm::SCEV* count = count_by(test);
    llvm::Type* word = llvm::Type::getInt64Ty(test.getContext());
    const bool is_known =
        !isa<llvm::SCEVCouldNotCompute>(count) && evolution_.getTypeSizeInBits(count->getType()) <= 64;
    const bool is_short = is_known && evolution_.getUnsignedRangeMax(count).ult(fewest_steps());
    found_.count = is_known && !is_short ? expand(evolution_.getNoopOrZeroExtend(count, word)) : nullptr;
    for (const auto [k, side] : llvm::enumerate(sides)) test.setOperand(k, side);
    evolution_.forgetLoop(&loop_);
    return found_.count != nullptr ? llvm::Error::success()
                                   : because(is_short ? "it is too short" : unknown_count);
  }

  // With other exits, or calls that may throw, SCEV gives up on a pointer that is compared for equality. If
  // the loop steps over its bound, this counts fewer steps than it has, and the program's loop does the rest.
  const llvm::SCEV* count_by(llvm::ICmpInst& test) {
    const llvm::SCEV* count = evolution_.getExitCount(&loop_, found_.header);
    const bool goes_on_if_true =
        llvm::cast<llvm::BranchInst>(found_.header->getTerminator())->getSuccessor(0) == found_.body;
    if (!isa<llvm::SCEVCouldNotCompute>(count) || !test.isEquality() ||
        goes_on_if_true != (test.getPredicate() == llvm::ICmpInst::ICMP_NE))
      return count;
    const auto* gap = dyn_cast<llvm::SCEVAddRecExpr>(
        evolution_.getMinusSCEV(as_number(test.getOperand(0)), as_number(test.getOperand(1))));
    const auto* stride = gap != nullptr && gap->getLoop() == &loop_ && gap->isAffine()
                             ? dyn_cast<llvm::SCEVConstant>(gap->getOperand(1))
                             : nullptr;
    if (stride == nullptr) return count;
    const llvm::SCEV* way =
        stride->getAPInt().isNegative() ? gap->getStart() : evolution_.getNegativeSCEV(gap->getStart());
    return evolution_.getUDivExpr(way, evolution_.getConstant(stride->getAPInt().abs()));
  }

  const llvm::SCEV* as_number(Value* value) {
    const llvm::SCEV* expression = evolution_.getSCEV(value);
    return value->getType()->isPointerTy()
               ? evolution_.getPtrToIntExpr(expression, llvm::Type::getInt64Ty(value->getContext()))
               : expression;
  }

  std::uint64_t fewest_steps() const {
    std::uint64_t instructions = 0;
    for (const BasicBlock* block : found_.blocks) instructions += block->size();
    return is_simple() ? std::max(fewest_simple_steps, fewest_instructions / instructions) : 2;
  }

  bool is_simple() const {
    return loop_.isInnermost() && llvm::none_of(found_.blocks, [](const BasicBlock* block) {
             return llvm::any_of(*block, [](const Instruction& call) {
               return isa<llvm::CallBase>(call) && !isa<llvm::IntrinsicInst>(call);
             });
           });
  }

  const llvm::Loop& loop_;
  llvm::Function& function_;
  llvm::ScalarEvolution& evolution_;
  llvm::AAResults& aliases_;
  llvm::SCEVExpander expander_;
  CountedLoop found_{};
};

}  // namespace

llvm::Expected<CountedLoop> CountedLoop::of(const llvm::Loop& loop, bool is_vouched,
                                            llvm::FunctionAnalysisManager& analyses) {
  return Reader(loop, analyses).read(is_vouched);
}

bool CountedLoop::has_last_values() const {
  return llvm::any_of(carried, [](const Carried& variable) { return variable.kind == Carried::last; });
}

Value* advance(llvm::IRBuilderBase& builder, const Carried& counter, Value* start, Value* stride,
               Value* steps) {
  Value* way = builder.CreateMul(builder.CreateZExtOrTrunc(steps, stride->getType()), stride, "", false,
                                 counter.never_wraps);
  return start->getType()->isPointerTy() ? builder.CreatePtrAdd(start, way)
                                         : builder.CreateAdd(start, way, "", false, counter.never_wraps);
}

}  // namespace lambdajit::plugin
