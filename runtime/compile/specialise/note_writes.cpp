// Makes a step keep a journal; see model/journal.hpp. Each write goes to a local, and the step's one exit
// copies the locals to the columns. What is left has no conditional store, and so suits both vectorisers.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compile/analysis/expressions.hpp"
#include "runtime/compile/analysis/fields.hpp"
#include "runtime/compile/specialise/distance.hpp"
#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/bitcode_format.hpp"
#include "runtime/model/journal.hpp"

namespace lambdajit {
namespace {

using llvm::dyn_cast;
using llvm::Value;

// A step that runs ahead may overflow. Then the test and the read must still agree on the address.
void allow_overflow(Value* address) {
  llvm::SmallSetVector<Value*, 16> inputs;
  inputs.insert(address);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    auto* instruction = dyn_cast<llvm::Instruction>(inputs[k]);
    if (instruction == nullptr || marked_slot(*instruction) != absent) continue;
    instruction->dropPoisonGeneratingAnnotations();
    if (!llvm::isa<llvm::LoadInst>(instruction)) inputs.insert_range(instruction->operand_values());
  }
}

class Noter {
 public:
  Noter(llvm::Function& step, const Analysis& analysis, bool runs_ahead)
      : step_(step),
        journal_(analysis.summary.journal),
        code_(analysis.journal),
        words_(analysis.summary),
        runs_ahead_(runs_ahead),
        builder_(step.getContext()),
        stop_(llvm::BasicBlock::Create(step.getContext(), "stop", &step)),
        exit_(llvm::BasicBlock::Create(step.getContext(), "note", &step)) {}

  void run(llvm::MDNode* independent) {
    join_exits();
    llvm::SmallVector<llvm::Instruction*> instructions;
    for (llvm::BasicBlock* block : code_.live)
      llvm::append_range(instructions, llvm::make_pointer_range(*block));
    if (runs_ahead_) {
      for (llvm::Instruction* instruction : instructions) disarm(*instruction);
    }
    for (std::uint32_t k = 0; k < journal_.reads.size(); ++k) check_read(k);
    for (std::uint32_t k = 0; k < journal_.notes.size(); ++k) note(k);
    for (llvm::Instruction& access : *exit_) {
      if (access.mayWriteToMemory() && !llvm::isa<llvm::CallInst>(access))
        access.setMetadata(llvm::LLVMContext::MD_access_group, independent);
    }
    llvm::removeUnreachableBlocks(step_);
  }

 private:
  Value* word(std::uint32_t index) { return load_slot(step_, index, builder_.getInt64Ty()); }

  llvm::AllocaInst* local(llvm::Type* type) {
    return llvm::IRBuilder<>(&step_.getEntryBlock().front()).CreateAlloca(type);
  }

  Value* row_in(std::uint32_t column, std::uint32_t size) {
    return builder_.CreateGEP(llvm::ArrayType::get(builder_.getInt8Ty(), size),
                              load_slot(step_, column, builder_.getPtrTy()), step_.getArg(step_parameter));
  }

  void join_exits() {
    for (const JournalCode::Write& write : code_.writes) {
      if (!write.append && write.test == nullptr) continue;
      llvm::BranchInst* test = write.append ? write.append->test : write.test;
      test->setCondition(
          builder_.getInt1(test->getSuccessor(0) ==
                           (write.append ? write.append->with_room : write.instruction->getParent())));
      llvm::ConstantFoldTerminator(test->getParent());
    }
    builder_.SetInsertPoint(stop_);
    builder_.CreateBr(exit_);
    builder_.SetInsertPoint(exit_);
    llvm::PHINode* has_stopped = builder_.CreatePHI(builder_.getInt8Ty(), 2);
    has_stopped->addIncoming(builder_.getInt8(1), stop_);
    if (journal_.can_stop(runs_ahead_)) builder_.CreateStore(has_stopped, row_in(words_.stops, 1));
    builder_.CreateRetVoid();

    for (llvm::BasicBlock* block : code_.live) {
      llvm::Instruction* last = block->getTerminator();
      if (llvm::isa<llvm::ReturnInst>(last)) {
        llvm::ReplaceInstWithInst(last, llvm::BranchInst::Create(exit_));
        has_stopped->addIncoming(builder_.getInt8(0), block);
        continue;
      }
      for (unsigned k = 0; runs_ahead_ && k < last->getNumSuccessors(); ++k) {
        if (code_.live.contains(last->getSuccessor(k))) continue;
        last->getSuccessor(k)->removePredecessor(block, /*KeepOneInputPHIs=*/true);
        last->setSuccessor(k, stop_);
      }
    }
  }

  void stop_if(Value* condition) {
    llvm::Instruction* next = &*builder_.GetInsertPoint();
    llvm::BasicBlock* before = next->getParent();
    llvm::BasicBlock* after = before->splitBasicBlock(next);
    llvm::ReplaceInstWithInst(before->getTerminator(), llvm::BranchInst::Create(stop_, after, condition));
  }

  // What the program promises holds only for the steps that it would have run.
  void disarm(llvm::Instruction& instruction) {
    if (auto* promise = dyn_cast<llvm::AssumeInst>(&instruction)) promise->setOperand(0, builder_.getTrue());
    if (!instruction.isIntDivRem() || llvm::isSafeToSpeculativelyExecute(&instruction)) return;
    builder_.SetInsertPoint(&instruction);
    Value* divisor = instruction.getOperand(1);
    allow_overflow(divisor);
    Value* traps = builder_.CreateIsNull(divisor);
    if (llvm::is_contained({llvm::Instruction::SDiv, llvm::Instruction::SRem}, instruction.getOpcode())) {
      traps = builder_.CreateOr(
          traps, builder_.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(divisor->getType())));
    }
    stop_if(traps);
  }

  void check_read(std::uint32_t k) {
    const JournalRead& read = journal_.reads[k];
    const llvm::Use& pointer = *code_.reads[k];
    builder_.SetInsertPoint(llvm::cast<llvm::Instruction>(pointer.getUser()));
    if (runs_ahead_ && read.is_penned) {
      allow_overflow(pointer);
      stop_if(
          Distance(builder_, pointer, word(words_.pens + 2 * k)).is_beyond(word(words_.pens + 2 * k + 1)));
    }
    if (runs_ahead_ || !read.is_loose || journal_.fences == 0) return;
    // Two ranges meet if either starts within the other.
    Value* bytes = builder_.CreateZExt(bytes_through(pointer), builder_.getInt64Ty());
    Value* meets = builder_.getFalse();
    for (std::uint32_t fence = words_.fences; fence < words_.pens; fence += 2) {
      Value* past = Distance(builder_, pointer, word(fence)).as(builder_.getInt64Ty());
      meets = builder_.CreateOr(
          meets,
          read.size != 0
              ? builder_.CreateICmpULT(
                    builder_.CreateAdd(past, builder_.CreateSub(bytes, builder_.getInt64(1))),
                    builder_.CreateAdd(word(fence + 1), builder_.CreateSub(bytes, builder_.getInt64(1))))
              : builder_.CreateOr(builder_.CreateICmpULT(past, word(fence + 1)),
                                  builder_.CreateICmpULT(builder_.CreateNeg(past), bytes)));
    }
    stop_if(meets);
  }

  static void redirect(llvm::Use& pointer, Value* to) {
    auto* access = llvm::cast<llvm::Instruction>(pointer.getUser());
    pointer.set(to);
    access->dropUnknownNonDebugMetadata();
    if (auto* bytes = dyn_cast<llvm::MemIntrinsic>(access)) {
      bytes->setDestAlignment(llvm::Align(1));
    } else {
      llvm::setLoadStoreAlignment(access, llvm::Align(1));
    }
  }

  void note(std::uint32_t k) {
    const Note& note = journal_.notes[k];
    const JournalCode::Write& write = code_.writes[k];
    llvm::Instruction* instruction = write.instruction;
    llvm::IntegerType* place_type = builder_.getInt32Ty();
    llvm::Type* type = !write.append && !llvm::isa<llvm::CallInst>(instruction) ? instruction->getAccessType()
                       : note.size <= 8 && std::has_single_bit(note.size)
                           ? static_cast<llvm::Type*>(builder_.getIntNTy(8 * note.size))
                           : llvm::ArrayType::get(builder_.getInt8Ty(), note.size);
    llvm::AllocaInst* value = local(type);
    llvm::AllocaInst* place = local(place_type);
    auto* idle =
        llvm::cast<llvm::Instruction>(load_slot(step_, words_.of_note(k, JournalWords::idle), place_type));
    llvm::IRBuilder<>(place->getNextNode()).CreateStore(idle, place);

    builder_.SetInsertPoint(instruction);
    if (write.append) {
      builder_.CreateStore(builder_.getInt32(0), place);
      for (const auto& [pointer, offset] : write.append->parts) {
        builder_.SetInsertPoint(llvm::cast<llvm::Instruction>(pointer->getUser()));
        redirect(*pointer, builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), value, offset));
      }
    } else {
      llvm::Use& pointer = instruction->getOperandUse(llvm::isa<llvm::StoreInst>(instruction) ? 1 : 0);
      Value* bytes = Distance(builder_, pointer, word(words_.of_note(k, JournalWords::low))).as(place_type);
      // Whatever the program's index, the runtime's own table must not be left.
      if (note.commutes()) bytes = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, bytes, idle);
      builder_.CreateStore(bytes, place);
      if (write.operand != nullptr) builder_.CreateStore(write.operand->get(), value);
      if (write.operand == nullptr) redirect(pointer, value);
    }
    if (write.append || write.operand != nullptr) instruction->eraseFromParent();

    builder_.SetInsertPoint(exit_->getTerminator());
    if (note.leader == absent)
      builder_.CreateStore(builder_.CreateLoad(place_type, place),
                           row_in(words_.of_note(k, JournalWords::places), 4));
    if (note.constant != 0) return;
    Value* row = row_in(words_.of_note(k, JournalWords::values), note.size);
    const llvm::Align alignment = llvm::commonAlignment(llvm::Align(16), note.size);
    if (type->isArrayTy()) {
      builder_.CreateMemCpy(row, alignment, value, llvm::Align(1), note.size);
    } else {
      builder_.CreateAlignedStore(builder_.CreateLoad(type, value), row, alignment);
    }
  }

  llvm::Function& step_;
  const Journal& journal_;
  const JournalCode& code_;
  const JournalWords words_;
  const bool runs_ahead_;
  llvm::IRBuilder<> builder_;
  llvm::BasicBlock* stop_;
  llvm::BasicBlock* exit_;
};

}  // namespace

void note_writes(llvm::Module& kernel, Analysis& analysis, const Mode& mode, llvm::MDNode* independent) {
  Noter(*kernel.getFunction(format::step), analysis, mode.remedy == RemedyKind::journal_ahead)
      .run(independent);
  analysis.summary.slots.resize(JournalWords(analysis.summary).end);
  analysis.summary.cells.clear();
  analysis.cells.clear();
}

}  // namespace lambdajit
