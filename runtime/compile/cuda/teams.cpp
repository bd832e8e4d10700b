// Gives a step with long loops to a team: some neighbouring threads of a warp. A step that walks along its
// own row then reads whole sectors, and few steps can fill the device.
//
// All the team's threads run the step, and the first makes its stores. In a loop, each takes other iterations
// as far as those depend on nothing but the loop's counters. What a loop carries from one iteration to the
// next, its *chain*, they all compute, in order, from operands that they pass round. So no sum is regrouped.
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "runtime/compile/cuda/nests.hpp"
#include "runtime/compile/cuda/shared_loop.hpp"
#include "runtime/compile/pass_runner.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cuda {
namespace {

using Values = llvm::DenseMap<const llvm::Value*, llvm::Value*>;

// Of the turns that are written out together.
constexpr unsigned most_instructions = 600;
// Enough loads in flight to hide the memory's latency.
constexpr unsigned most_turns = 8;

class Team {
 public:
  Team(llvm::Function& step, unsigned size) : builder_(&step.front().front()), size_(size) {
    llvm::Value* thread = builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, {});
    member_ = builder_.CreateAnd(thread, size - 1);
    lanes_ =
        builder_.CreateShl(builder_.getInt32(llvm::maxUIntN(size)), builder_.CreateAnd(thread, 32 - size));
    is_first_ = builder_.CreateIsNull(member_);
  }

  void leave_to_first(llvm::Instruction& store) { guarded_.emplace_back(&store, is_first_); }

  // In a turn, each thread has one iteration. The loop becomes one of several turns at a time, one of single
  // turns, and a last turn that may be short. It is left unreachable.
  void share(const SharedLoop& loop, llvm::Value* back_edges) {
    llvm::Instruction* entry = loop.before->getTerminator();
    builder_.SetInsertPoint(entry);
    if (loop.stores) meet();
    llvm::Value* last = builder_.CreateZExt(back_edges, builder_.getInt64Ty());
    entry->eraseFromParent();
    builder_.SetInsertPoint(loop.before);

    Values carried;
    for (llvm::PHINode* phi : loop.carried) carried[phi] = phi->getIncomingValueForBlock(loop.before);
    llvm::Value* first = builder_.getInt64(0);
    const unsigned in_a_turn = loop.apart.size() + size_ * (loop.chain.size() + loop.passed.size());
    const unsigned turns = std::min(most_instructions / in_a_turn, most_turns);
    if (turns > 1) first = add_whole_turns(loop, turns, first, last, carried);
    first = add_whole_turns(loop, 1, first, last, carried);
    add_last_turn(loop, first, last, carried);
  }

  void finish() {
    for (const auto [store, condition] : guarded_) {
      // The threads that skip it may have yet to read what it overwrites, and may read what it stores.
      for (llvm::Instruction* place : {store, store->getNextNode()}) {
        builder_.SetInsertPoint(place);
        meet();
      }
      store->moveBefore(llvm::SplitBlockAndInsertIfThen(condition, store, false)->getIterator());
    }
  }

 private:
  void meet() { builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_bar_warp_sync, {lanes_}); }

  llvm::Value* from_member(llvm::Value* own, unsigned member) {
    const unsigned bits = builder_.GetInsertBlock()->getDataLayout().getTypeSizeInBits(own->getType());
    llvm::Value* number = builder_.CreateBitOrPointerCast(own, builder_.getIntNTy(bits));
    llvm::Value* joined = nullptr;
    for (unsigned at = 0; at < bits; at += 32) {
      llvm::Value* part = builder_.CreateZExtOrTrunc(builder_.CreateLShr(number, at), builder_.getInt32Ty());
      part = builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_shfl_sync_idx_i32,
                                      {lanes_, builder_.CreateFreeze(part), builder_.getInt32(member),
                                       builder_.getInt32((32 - size_) << 8 | 31)});
      part = builder_.CreateShl(builder_.CreateZExtOrTrunc(part, number->getType()), at);
      joined = joined != nullptr ? builder_.CreateOr(joined, part) : part;
    }
    return builder_.CreateBitOrPointerCast(joined, own->getType());
  }

  llvm::Instruction* add_copy(const llvm::Instruction* original, Values& values) {
    llvm::Instruction* copy = builder_.Insert(original->clone());
    for (llvm::Use& operand : copy->operands()) operand.set(values.lookup_or(operand.get(), operand.get()));
    values[original] = copy;
    return copy;
  }

  llvm::BasicBlock* new_block() {
    return llvm::BasicBlock::Create(builder_.getContext(), "", builder_.GetInsertBlock()->getParent());
  }
  llvm::Value* plus(llvm::Value* iteration, unsigned count) {
    return builder_.CreateAdd(iteration, builder_.getInt64(count), "", true, true);
  }
  llvm::Value* own_iteration(llvm::Value* first) {
    return builder_.CreateAdd(first, builder_.CreateZExt(member_, first->getType()), "", true, true);
  }

  // With `stores_if`, it stores only under that condition.
  Values add_iteration(const SharedLoop& loop, llvm::Value* iteration, llvm::Value* stores_if = nullptr) {
    Values values;
    for (const auto [phi, stride] : loop.counters) {
      llvm::Value* start = phi->getIncomingValueForBlock(loop.before);
      llvm::Value* offset =
          builder_.CreateMul(builder_.CreateZExtOrTrunc(iteration, stride->getType()), stride);
      values[phi] = phi->getType()->isPointerTy() ? builder_.CreatePtrAdd(start, offset)
                                                  : builder_.CreateAdd(start, offset);
    }
    for (const llvm::Instruction* original : loop.apart) {
      llvm::Instruction* copy = add_copy(original, values);
      if (stores_if != nullptr && writes_memory(*copy)) guarded_.emplace_back(copy, stores_if);
    }
    return values;
  }

  // Advances the `carried` values by one member's iteration, and gives what that leaves behind.
  Values add_chain(const SharedLoop& loop, const Values& own, unsigned member, Values& carried) {
    Values values = carried;
    for (const llvm::Value* operand : loop.passed) values[operand] = from_member(own.at(operand), member);
    for (const llvm::Instruction* original : loop.chain) add_copy(original, values);
    for (llvm::PHINode* phi : loop.carried) {
      llvm::Value* next = phi->getIncomingValueForBlock(phi->getParent());
      carried[phi] = values.lookup_or(next, next);
    }
    return values;
  }

  // Goes on as long as some iteration is left afterwards, and gives the first of those.
  llvm::Value* add_whole_turns(const SharedLoop& loop, unsigned turns, llvm::Value* start, llvm::Value* last,
                               Values& carried) {
    llvm::BasicBlock *before = builder_.GetInsertBlock(), *head = new_block(), *body = new_block(),
                     *after = new_block();
    builder_.CreateBr(head);
    builder_.SetInsertPoint(head);
    const auto starting_at = [&](llvm::Value* value) {
      llvm::PHINode* phi = builder_.CreatePHI(value->getType(), 2);
      phi->addIncoming(value, before);
      return phi;
    };
    llvm::PHINode* first = starting_at(start);
    for (llvm::PHINode* phi : loop.carried) carried[phi] = starting_at(carried[phi]);
    llvm::Value* end = plus(first, turns * size_);
    builder_.CreateCondBr(builder_.CreateICmpULE(end, last), body, after);

    builder_.SetInsertPoint(body);
    llvm::SmallVector<Values, 8> own;
    for (unsigned turn = 0; turn < turns; ++turn)
      own.push_back(add_iteration(loop, plus(own_iteration(first), turn * size_)));
    Values next = carried;
    for (unsigned k = 0; k < turns * size_; ++k) add_chain(loop, own[k / size_], k % size_, next);
    for (llvm::PHINode* phi : loop.carried)
      llvm::cast<llvm::PHINode>(carried[phi])->addIncoming(next[phi], body);
    first->addIncoming(end, body);
    builder_.CreateBr(head);
    builder_.SetInsertPoint(after);
    return first;
  }

  // A thread with no iteration of its own repeats the last, but stores nothing.
  void add_last_turn(const SharedLoop& loop, llvm::Value* first, llvm::Value* last, Values& carried) {
    llvm::Value* wanted = own_iteration(first);
    llvm::Value* iteration = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, wanted, last);
    const Values own = add_iteration(loop, iteration, builder_.CreateICmpULE(wanted, last));
    if (loop.stores) meet();
    for (unsigned member = 0; member < size_; ++member) {
      const Values results = add_chain(loop, own, member, carried);
      for (llvm::PHINode& phi : loop.after->phis())
        phi.addIncoming(results.lookup_or(phi.getIncomingValue(0), phi.getIncomingValue(0)),
                        builder_.GetInsertBlock());
      llvm::BasicBlock* next = new_block();
      builder_.CreateCondBr(builder_.CreateICmpEQ(plus(first, member), last), loop.after, next);
      builder_.SetInsertPoint(next);
    }
    builder_.CreateUnreachable();
  }

  llvm::IRBuilder<> builder_;
  unsigned size_;
  llvm::Value *member_, *lanes_, *is_first_;
  llvm::SmallVector<std::pair<llvm::Instruction*, llvm::Value*>> guarded_;  // Stores, and who makes them.
};

// Where the maths lets a product round by itself, only that need be passed round, and not both its factors.
void split_multiply_adds(llvm::Function& step) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(step))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::fmuladd) continue;
    if (!llvm::isa<llvm::PHINode>(call->getArgOperand(2))) continue;
    llvm::IRBuilder<> builder(call);
    call->replaceAllUsesWith(builder.CreateFAdd(
        builder.CreateFMul(call->getArgOperand(0), call->getArgOperand(1)), call->getArgOperand(2)));
    call->eraseFromParent();
  }
}

struct FormTeam : llvm::PassInfoMixin<FormTeam> {
  Shape& shape;
  const Bases& bases;

  llvm::PreservedAnalyses run(llvm::Function& step, llvm::FunctionAnalysisManager& analyses) const {
    const llvm::LoopInfo& loops = analyses.getResult<llvm::LoopAnalysis>(step);
    llvm::ScalarEvolution& evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(step);
    llvm::SmallVector<SharedLoop, 4> shared;
    for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
      if (!loop->isInnermost()) continue;
      std::optional<SharedLoop> found = SharedLoop::of(*loop, evolution, bases);
      if (!found) return llvm::PreservedAnalyses::all();
      shared.push_back(std::move(*found));
    }
    // Each thread computes the whole chain, so a team is as small as still reads whole sectors, unless the
    // chain is little beside the rest.
    const bool has_much_chain = llvm::any_of(shared, [](const SharedLoop& loop) {
      return 16 * (loop.chain.size() + loop.passed.size()) > loop.apart.size();
    });
    shape.team = has_much_chain ? 8 : 32;
    shape.walks_rows = llvm::any_of(shared, std::mem_fn(&SharedLoop::walks_rows)) &&
                       llvm::none_of(shared, std::mem_fn(&SharedLoop::walks_columns));

    Team team(step, shape.team);
    llvm::SmallVector<llvm::Instruction*> stores;
    for (llvm::Instruction& instruction : llvm::instructions(step)) {
      const llvm::Loop* loop = loops.getLoopFor(instruction.getParent());
      if (writes_memory(instruction) && (loop == nullptr || !loop->isInnermost()))
        stores.push_back(&instruction);
    }
    for (llvm::Instruction* store : stores) team.leave_to_first(*store);
    const auto back_edges = llvm::map_to_vector(shared, [&](const SharedLoop& loop) {
      return llvm::SCEVExpander(evolution, "")
          .expandCodeFor(loop.back_edges, nullptr, loop.before->getTerminator());
    });
    for (const auto [loop, count] : llvm::zip(shared, back_edges)) team.share(loop, count);
    llvm::EliminateUnreachableBlocks(step);
    team.finish();
    step.setConvergent();
    return llvm::PreservedAnalyses::none();
  }
};

}  // namespace

void add_team_function(llvm::Module& kernel, Shape& shape, const WordMap& words, std::uint64_t isolated) {
  llvm::ValueToValueMapTy copies;
  llvm::Function& step = *llvm::CloneFunction(kernel.getFunction(format::step), copies);
  step.setName("lambdajit.step_in_team");
  split_multiply_adds(step);
  const Bases bases{words, isolated};
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::LoopSimplifyPass());
  passes.addPass(llvm::LCSSAPass());
  passes.addPass(FormTeam{{}, shape, bases});
  PassRunner(nullptr).run(passes, step);
  if (shape.team == 0) step.eraseFromParent();
}

}  // namespace lambdajit::cuda
