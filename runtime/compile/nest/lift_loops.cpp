#include "runtime/compile/nest/lift_loops.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lambdajit::nest {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Loop;
using llvm::SCEV;

// Sums of a few products of such numbers cannot overflow.
constexpr unsigned modest_bits = 30, column_bits = 40;

struct Analyses {
  explicit Analyses(llvm::Function& function)
      : dominators(function),
        loops(dominators),
        library_base(function.getParent()->getTargetTriple()),
        library(library_base),
        assumptions(function),
        evolution(function, library, assumptions, dominators, loops) {}

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl library_base;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

bool may_meet(const Instruction& access, const Instruction& store) {
  if (access.hasMetadata(llvm::LLVMContext::MD_invariant_load)) return false;
  const auto* table =
      dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(llvm::getLoadStorePointerOperand(&access)));
  if (table != nullptr && table->isConstant()) return false;
  const llvm::AAMDNodes own = access.getAAMetadata(), other = store.getAAMetadata();
  using Scopes = llvm::ScopedNoAliasAAResult;
  return Scopes::mayAliasInScopes(own.Scope, other.NoAlias) &&
         Scopes::mayAliasInScopes(other.Scope, own.NoAlias);
}

// Where the source promises that an index does not overflow, the same arithmetic in 64 bits.
llvm::Value* widened(llvm::IRBuilder<>& builder, llvm::Value* index, int depth = 0) {
  using namespace llvm::PatternMatch;
  llvm::Value *a = nullptr, *b = nullptr;
  const auto wide = [&](llvm::Value* operand) { return widened(builder, operand, depth + 1); };
  if (depth < 8 && match(index, m_NSWAddLike(m_Value(a), m_Value(b))))
    return builder.CreateNSWAdd(wide(a), wide(b));
  if (depth < 8 && match(index, m_NSWSub(m_Value(a), m_Value(b))))
    return builder.CreateNSWSub(wide(a), wide(b));
  if (depth < 8 && match(index, m_NSWMul(m_Value(a), m_Value(b))))
    return builder.CreateNSWMul(wide(a), wide(b));
  if (depth < 8 && match(index, m_NSWShl(m_Value(a), m_Value(b))))
    return builder.CreateShl(wide(a), wide(b), "", false, true);
  if (match(index, m_NSWTrunc(m_Value(a))) && a->getType()->isIntegerTy(64)) return a;
  return builder.CreateSExt(index, builder.getInt64Ty());
}

// The optimiser tests a counter's low half with a mask, and SCEV then cannot count the iterations.
void unmask_tests(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (Instruction& test : llvm::instructions(function)) {
    llvm::Value* counter = nullptr;
    std::uint64_t end = 0;
    if (!match(&test, m_ICmp(m_And(m_Value(counter), m_SpecificInt(0xFFFF'FFFF)), m_ConstantInt(end))) ||
        !llvm::cast<llvm::ICmpInst>(test).isEquality() || !counter->getType()->isIntegerTy(64) ||
        !llvm::isUInt<32>(end))
      continue;
    llvm::IRBuilder<> builder(&test);
    test.setOperand(0, builder.CreateTrunc(counter, builder.getInt32Ty()));
    test.setOperand(1, builder.getInt32(end));
    test.dropPoisonGeneratingFlags();
  }
}

std::optional<std::int64_t> modest(const SCEV* number) {
  const auto* constant = dyn_cast<llvm::SCEVConstant>(number);
  if (constant == nullptr || !constant->getAPInt().isSignedIntN(modest_bits)) return std::nullopt;
  return constant->getAPInt().getSExtValue();
}

// Iteration j of the loop stays within `[low, high)` from `start + j * stride`.
struct Walk {
  const Loop* loop = nullptr;
  const SCEV* start = nullptr;
  std::int64_t stride = 0, low = 0, high = 0;
};

class Lifter {
 public:
  explicit Lifter(llvm::Function& function)
      : function_(function), analyses_(function), evolution_(analyses_.evolution) {}

  bool find_loops() {
    for (Instruction& store : llvm::instructions(function_)) {
      if (isa<llvm::StoreInst>(store) && !keeps_to_its_iteration(store)) return false;
    }
    // Another loop would run again for each value of the parameter.
    const auto is_related = [&](const Loop* other) {
      return llvm::count_if(lifted_, [&](const Loop* loop) { return loop->contains(other); }) == 1 ||
             (!lifted_.contains(other) &&
              llvm::any_of(lifted_, [&](const Loop* loop) { return other->contains(loop); }));
    };
    return !lifted_.empty() && llvm::all_of(analyses_.loops.getLoopsInPreorder(), is_related) &&
           llvm::all_of(lifted_, [&](const Loop* loop) { return only_counts(*loop); });
  }

  Lifted lift(llvm::Argument& parameter, llvm::Argument& out, bool asks_extent) {
    llvm::Type* word = count_->getType();
    const SCEV* first = first_column();
    const SCEV* iteration =
        evolution_.getMinusSCEV(evolution_.getNoopOrZeroExtend(evolution_.getSCEV(&parameter), word), first);
    llvm::SCEVExpander expander(evolution_, "lifted");
    llvm::SmallVector<std::pair<llvm::PHINode*, llvm::Value*>> counters;
    llvm::SmallVector<std::array<llvm::Value*, 2>> ends;
    for (const Loop* loop : lifted_) {
      const auto expand = [&](const SCEV* value) {
        return expander.expandCodeFor(value, nullptr, loop->getLoopPreheader()->getTerminator());
      };
      for (llvm::PHINode& phi : loop->getHeader()->phis()) {
        const auto* counter = llvm::cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(&phi));
        const SCEV* stride = counter->getOperand(1);
        counters.emplace_back(
            &phi,
            expand(evolution_.getAddExpr(
                counter->getStart(),
                evolution_.getMulExpr(stride, evolution_.getTruncateOrNoop(iteration, stride->getType())))));
      }
      ends.push_back({expand(first), expand(evolution_.getAddExpr(first, count_))});
    }
    expander.clear();
    const Lifted result{first->isZero() ? std::uint64_t(modest(count_).value_or(0)) : 0,
                        make_extent(ends, out)};
    if (asks_extent) drop_guards();

    for (const auto& [phi, value] : counters) {
      phi->replaceAllUsesWith(value);
      phi->eraseFromParent();
    }
    for (const Loop* loop : lifted_) {
      Instruction* back = loop->getLoopLatch()->getTerminator();
      llvm::IRBuilder<>(back).CreateBr(loop->getExitBlock());
      back->eraseFromParent();
    }
    return result;
  }

 private:
  bool is_fixed(const SCEV* value, const Loop& loop) {
    return evolution_.isLoopInvariant(value, loop.getOutermostLoop()) &&
           !llvm::SCEVExprContains(value, llvm::IsaPred<llvm::SCEVAddRecExpr>);
  }
  bool can_expand(const SCEV* value, const Loop& loop) {
    return llvm::SCEVExpander(evolution_, "")
        .isSafeToExpandAt(value, loop.getLoopPreheader()->getTerminator());
  }

  std::optional<Walk> walk_of(Instruction& access) {
    Walk walk{.start = evolution_.getSCEV(llvm::getLoadStorePointerOperand(&access)),
              .high = std::int64_t(access.getDataLayout().getTypeStoreSize(access.getAccessType()))};
    while (const auto* moving = dyn_cast<llvm::SCEVAddRecExpr>(walk.start)) {
      if (walk.loop != nullptr) {
        const auto back_edges = modest(evolution_.getConstantMaxBackedgeTakenCount(walk.loop));
        if (!back_edges || *back_edges < 0) return std::nullopt;
        (walk.stride < 0 ? walk.low : walk.high) += walk.stride * *back_edges;
      }
      const std::optional<std::int64_t> stride = modest(moving->getStepRecurrence(evolution_));
      if (!stride || !moving->getLoop()->contains(&access)) return std::nullopt;
      walk = {moving->getLoop(), moving->getStart(), *stride, walk.low, walk.high};
    }
    return walk.loop != nullptr && is_fixed(walk.start, *walk.loop) ? std::optional(walk) : std::nullopt;
  }

  bool keeps_to_its_iteration(Instruction& store) {
    const std::optional<Walk> own = walk_of(store);
    if (!own) return false;
    lifted_.insert(own->loop);
    return llvm::all_of(llvm::instructions(function_), [&](Instruction& access) {
      if (!isa<llvm::LoadInst, llvm::StoreInst>(access) || !may_meet(access, store)) return true;
      const std::optional<Walk> other = walk_of(access);
      if (!other || other->stride != own->stride) return false;
      lifted_.insert(other->loop);
      const std::optional<std::int64_t> shift = modest(evolution_.getMinusSCEV(other->start, own->start));
      return shift && std::max(own->high, other->high + *shift) - std::min(own->low, other->low + *shift) <=
                          std::abs(own->stride);
    });
  }

  // Its iterations pass nothing on, and there are as many as in the other lifted loops.
  bool only_counts(const Loop& loop) {
    if (!loop.isLoopSimplifyForm() || loop.getExitingBlock() != loop.getLoopLatch() ||
        loop.getExitBlock() == nullptr)
      return false;
    const SCEV* back_edges = evolution_.getBackedgeTakenCount(&loop);
    if (isa<llvm::SCEVCouldNotCompute>(back_edges) || back_edges->getType()->getIntegerBitWidth() > 64)
      return false;
    llvm::Type* word = llvm::Type::getInt64Ty(function_.getContext());
    const SCEV* count =
        evolution_.getAddExpr(evolution_.getNoopOrZeroExtend(back_edges, word), evolution_.getOne(word));
    if (count_ == nullptr) count_ = count;
    const auto is_counter = [&](llvm::PHINode& phi) {
      const auto* counter = evolution_.isSCEVable(phi.getType())
                                ? dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(&phi))
                                : nullptr;
      return counter != nullptr && counter->getLoop() == &loop && counter->isAffine() &&
             evolution_.getTypeSizeInBits(phi.getType()) <= 64 &&
             llvm::all_of(counter->operands(), [&](const SCEV* part) { return can_expand(part, loop); });
    };
    const auto stays_inside = [&](const Instruction& value) {
      return llvm::all_of(value.users(), [&](const llvm::User* user) {
        return loop.contains(llvm::cast<Instruction>(user));
      });
    };
    return count == count_ && is_fixed(count, loop) && can_expand(count, loop) &&
           llvm::all_of(loop.getHeader()->phis(), is_counter) &&
           llvm::all_of(loop.blocks(),
                        [&](const llvm::BasicBlock* block) { return llvm::all_of(*block, stays_inside); });
  }

  // Any number would do. With the start of a triangle's row, a column means the same in every row.
  const SCEV* first_column() {
    for (llvm::PHINode& phi : lifted_[0]->getHeader()->phis()) {
      const auto* counter = llvm::cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(&phi));
      if (!phi.getType()->isIntegerTy() || !counter->getOperand(1)->isOne()) continue;
      const SCEV* start = evolution_.getNoopOrSignExtend(counter->getStart(), count_->getType());
      const auto serves = [&](const Loop* loop) {
        return is_fixed(start, *loop) && can_expand(start, *loop);
      };
      if (!isa<llvm::SCEVConstant>(start) && llvm::all_of(lifted_, serves) &&
          evolution_.getSignedRange(start).getMinSignedBits() <= column_bits)
        return start;
    }
    return evolution_.getZero(count_->getType());
  }

  // A test that skips all the loops has left the extent empty. Without it, all rows branch alike.
  void drop_guards() {
    for (llvm::BasicBlock& block : function_) {
      auto* branch = dyn_cast<llvm::BranchInst>(block.getTerminator());
      if (branch == nullptr || !branch->isConditional() || analyses_.loops.getLoopFor(&block) != nullptr)
        continue;
      for (const unsigned side : {0, 1}) {
        const auto is_behind = [&](const Loop* loop) {
          return analyses_.dominators.dominates({&block, branch->getSuccessor(side)}, loop->getHeader());
        };
        if (llvm::all_of(lifted_, is_behind))
          branch->setCondition(llvm::ConstantInt::getBool(block.getContext(), side == 0));
      }
    }
  }

  // Nothing is stored before the first lifted loop, so the copy can go as far as that.
  llvm::Function* make_extent(llvm::ArrayRef<std::array<llvm::Value*, 2>> ends, llvm::Argument& out) {
    llvm::ValueToValueMapTy copies;
    llvm::Function* extent = llvm::CloneFunction(&function_, copies);
    for (const auto [loop, pair] : llvm::zip(lifted_, ends)) {
      auto* before = llvm::cast<llvm::BasicBlock>(copies[loop->getLoopPreheader()]);
      llvm::IRBuilder<> builder(before->getTerminator());
      for (const auto [k, end] : llvm::enumerate(pair)) {
        builder.CreateStore(isa<llvm::Constant>(end) ? end : &*copies[end],
                            builder.CreateConstGEP1_64(end->getType(), copies[&out], k));
      }
      builder.CreateRetVoid();
      before->getTerminator()->getSuccessor(0)->removePredecessor(before, /*KeepOneInputPHIs=*/true);
      before->getTerminator()->eraseFromParent();
    }
    llvm::removeUnreachableBlocks(*extent);
    return extent;
  }

  llvm::Function& function_;
  Analyses analyses_;
  llvm::ScalarEvolution& evolution_;
  llvm::SmallSetVector<const Loop*, 4> lifted_;
  const SCEV* count_ = nullptr;
};

}  // namespace

bool is_never_written(const Instruction& access) {
  return llvm::none_of(llvm::instructions(*access.getFunction()), [&](const Instruction& store) {
    return isa<llvm::StoreInst>(store) && may_meet(access, store);
  });
}

void widen_indices(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (Instruction& extension : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::Value* index = nullptr;
    if (!extension.getType()->isIntegerTy(64) || !match(&extension, m_SExtLike(m_Value(index))) ||
        !isa<llvm::BinaryOperator>(index))
      continue;
    llvm::IRBuilder<> builder(&extension);
    extension.replaceAllUsesWith(widened(builder, index));
    extension.eraseFromParent();
  }
}

unsigned loops_of_stores(llvm::Function& function) {
  widen_indices(function);
  Analyses analyses(function);
  unsigned most = 0;
  for (Instruction& store : llvm::instructions(function)) {
    if (!isa<llvm::StoreInst>(store)) continue;
    unsigned loops = 0;
    for (const SCEV* place = analyses.evolution.getSCEV(store.getOperand(1));
         isa<llvm::SCEVAddRecExpr>(place); place = place->operands().front())
      ++loops;
    most = std::max(most, loops);
  }
  return most;
}

std::optional<Lifted> lift_loops(llvm::Argument& parameter, llvm::Argument& out, bool asks_extent) {
  widen_indices(*parameter.getParent());
  unmask_tests(*parameter.getParent());
  Lifter lifter(*parameter.getParent());
  return lifter.find_loops() ? std::optional(lifter.lift(parameter, out, asks_extent)) : std::nullopt;
}

}  // namespace lambdajit::nest
