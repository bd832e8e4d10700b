#include "careful_copy.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace lambdajit::plugin {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

llvm::GlobalVariable* declare(llvm::Module& program, llvm::StringRef name, llvm::Type* type,
                              llvm::GlobalValue::ThreadLocalMode mode) {
  return program.getOrInsertGlobal(name, type, [&] {
    return new llvm::GlobalVariable(program, type, /*isConstant=*/false, llvm::GlobalValue::ExternalLinkage,
                                    nullptr, name, nullptr, mode);
  });
}

class Copier {
 public:
  Copier(llvm::Function& function, const Crossings& crossings)
      : function_(function), crossings_(crossings), builder_(function.getContext()) {}

  void copy_blocks() {
    for (BasicBlock* test : crossings_.tests) blocks_.insert(test->getSingleSuccessor());
    for (std::size_t k = 0; k < blocks_.size(); ++k) {
      if (!crossings_.returns.contains(blocks_[k])) blocks_.insert_range(llvm::successors(blocks_[k]));
    }
    for (BasicBlock* block : blocks_)
      copies_[block] = llvm::CloneBasicBlock(block, copies_, ".careful", &function_);
    for (BasicBlock* block : blocks_) {
      for (llvm::PHINode& phi : copy_of(block)->phis()) {
        phi.removeIncomingValueIf([&](unsigned k) { return !blocks_.contains(phi.getIncomingBlock(k)); },
                                  /*DeletePHIIfEmpty=*/false);
      }
      for (Instruction& copy : *copy_of(block)) {
        copy.dropDbgRecords();
        copy.setMetadata(llvm::LLVMContext::MD_DIAssignID, nullptr);
        llvm::RemapInstruction(&copy, copies_, llvm::RF_NoModuleLevelChanges | llvm::RF_IgnoreMissingLocals);
      }
      if (crossings_.returns.contains(block))
        copy_of(block)->getTerminator()->setSuccessor(0, block->getSingleSuccessor());
    }
  }

  void connect() {
    llvm::MDNode* rarely = llvm::MDBuilder(function_.getContext()).createUnlikelyBranchWeights();
    for (BasicBlock* test : crossings_.tests) {
      BasicBlock* next = take_branch(*test);
      // A shared library reaches a global far sooner than a thread's own variable.
      llvm::Type* count = builder_.getInt32Ty();
      llvm::Value* threads =
          builder_.CreateLoad(count, declare(*function_.getParent(), "lambdajit_waiting_threads", count,
                                             llvm::GlobalValue::NotThreadLocal));
      BasicBlock* closer_look = BasicBlock::Create(function_.getContext(), "", &function_);
      builder_.CreateCondBr(builder_.CreateIsNotNull(threads), closer_look, next, rarely);
      builder_.SetInsertPoint(closer_look);
      builder_.CreateCondBr(is_waiting(), copy_of(next), next);
    }
    for (BasicBlock* header : crossings_.headers) {
      if (!blocks_.contains(header)) continue;
      BasicBlock* next = take_branch(*copy_of(header));
      builder_.CreateCondBr(is_waiting(), next, header, rarely);
      for (llvm::PHINode& phi : header->phis()) phi.addIncoming(copies_[&phi], copy_of(header));
    }
  }

  // A value may now come from either copy.
  void merge_values() {
    llvm::SmallVector<std::pair<Instruction*, Instruction*>> twins;
    for (BasicBlock* block : blocks_) {
      for (Instruction& value : *block) {
        if (auto* copy = llvm::cast_or_null<Instruction>(copies_.lookup(&value));
            copy && !value.getType()->isVoidTy())
          twins.emplace_back(&value, copy);
      }
    }
    llvm::SSAUpdater merger;
    for (const auto [value, copy] : twins) {
      merger.Initialize(value->getType(), value->getName());
      llvm::SmallVector<llvm::Use*> uses;
      for (Instruction* twin : {value, copy}) {
        merger.AddAvailableValue(twin->getParent(), twin);
        for (llvm::Use& use : twin->uses()) {
          const auto* user = llvm::cast<Instruction>(use.getUser());
          if (llvm::isa<llvm::PHINode>(user) || user->getParent() != twin->getParent()) uses.push_back(&use);
        }
      }
      for (llvm::Use* use : uses) merger.RewriteUse(*use);
    }
  }

 private:
  BasicBlock* copy_of(BasicBlock* block) { return llvm::cast<BasicBlock>(copies_[block]); }

  // Leaves the builder in its place, and gives where it went.
  BasicBlock* take_branch(BasicBlock& block) {
    BasicBlock* next = block.getSingleSuccessor();
    builder_.SetCurrentDebugLocation(block.getTerminator()->getDebugLoc());
    block.getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(&block);
    return next;
  }

  llvm::Value* is_waiting() {
    llvm::Type* flag = builder_.getInt8Ty();
    return builder_.CreateIsNotNull(builder_.CreateLoad(
        flag, builder_.CreateThreadLocalAddress(declare(*function_.getParent(), "lambdajit_is_waiting", flag,
                                                        llvm::GlobalValue::GeneralDynamicTLSModel))));
  }

  llvm::Function& function_;
  const Crossings& crossings_;
  llvm::IRBuilder<> builder_;
  llvm::SmallSetVector<BasicBlock*, 32> blocks_;
  llvm::ValueToValueMapTy copies_;
};

}  // namespace

void add_careful_copy(llvm::Function& function, const Crossings& crossings,
                      llvm::ArrayRef<Instruction*> meetings) {
  Copier copier(function, crossings);
  copier.copy_blocks();
  copier.connect();
  llvm::SmallVector<llvm::WeakTrackingVH> unused;
  for (Instruction* meeting : meetings) {
    llvm::copy_if(meeting->operand_values(), std::back_inserter(unused), llvm::IsaPred<Instruction>);
    meeting->eraseFromParent();
  }
  copier.merge_values();
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

}  // namespace lambdajit::plugin
