// Updates that commute become atomic ones. Those near the start of their array go to a table in the block's
// shared memory, where most histograms fit whole, and the block applies that table when it ends.
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "runtime/compile/cuda/lower.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cuda {
namespace {

using llvm::AtomicRMWInst;
using llvm::Value;

constexpr unsigned shared_space = 3;
constexpr std::uint32_t bytes_of_all_tables = 32 << 10, most_entries = 4096;

CellOp operation_of(Note::Kind kind) {
  switch (kind) {
    case Note::bit_and: return CellOp::bit_and;
    case Note::bit_or: return CellOp::bit_or;
    case Note::bit_xor: return CellOp::bit_xor;
    case Note::smin: return CellOp::smin;
    case Note::smax: return CellOp::smax;
    case Note::umin: return CellOp::umin;
    case Note::umax: return CellOp::umax;
    default: return CellOp::add;
  }
}

class TableMaker {
 public:
  TableMaker(llvm::Module& kernel, Analysis& analysis, std::uint32_t entries)
      : kernel_(kernel),
        analysis_(analysis),
        entries_(entries),
        builder_(kernel.getContext()),
        clear_(*add_element_function(kernel, format::start)),
        merge_(*add_element_function(kernel, format::combine)),
        end_of_merge_(merge_.front().getTerminator()) {}

  void add(const Note& note, const JournalCode::Write& write) {
    llvm::Instruction* old = write.instruction;
    const auto is_its = [&](const PointerUse& pointer) { return pointer.use->getUser() == old; };
    const PointerUse written = *llvm::find_if(analysis_.pointers, is_its);
    std::erase_if(analysis_.pointers, is_its);
    Value* origin = written.bases.front().first;
    const Cell entry{operation_of(note.kind), builder_.getIntNTy(8 * note.size)};
    builder_.SetInsertPoint(old);
    Value* operand =
        note.kind == Note::subtract ? builder_.CreateNeg(write.operand->get()) : write.operand->get();
    const bool has_table = (marked_slot(*origin) != absent || llvm::isa<llvm::GlobalVariable>(origin)) &&
                           note.field.offset % note.size == 0;
    if (has_table) {
      Value* table = add_table(entry, written);
      Value* offset = builder_.CreatePtrDiff(builder_.getInt8Ty(), written.use->get(), origin);
      llvm::Instruction *near = nullptr, *far = nullptr;
      llvm::SplitBlockAndInsertIfThenElse(
          builder_.CreateICmpULT(offset, builder_.getInt64(entries_ * note.size)), old, &near, &far);
      builder_.SetInsertPoint(near);
      update(entry, builder_.CreatePtrAdd(table, offset), operand);
      builder_.SetInsertPoint(far);
    }
    update_array(entry, written, origin, written.use->get(), operand);
    old->eraseFromParent();
  }

 private:
  AtomicRMWInst* update(const Cell& entry, Value* place, Value* operand) {
    return builder_.CreateAtomicRMW(atomic_form(entry.op), place, operand, {},
                                    llvm::AtomicOrdering::Monotonic);
  }

  void update_array(const Cell& entry, PointerUse like, Value* origin, Value* place, Value* operand) {
    like.use = &update(entry, place, operand)->getOperandUse(0);
    like.bases.front().first = origin;
    analysis_.pointers.push_back(like);
  }

  Value* add_table(const Cell& entry, const PointerUse& written) {
    const llvm::IRBuilderBase::InsertPointGuard kept(builder_);
    auto* type = llvm::ArrayType::get(entry.type, entries_);
    auto* table = new llvm::GlobalVariable(
        kernel_, type, /*isConstant=*/false, llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(type),
        "block_table", nullptr, llvm::GlobalValue::NotThreadLocal, shared_space);
    table->setAlignment(llvm::Align(8));
    builder_.SetInsertPoint(clear_.front().getTerminator());
    builder_.CreateStore(identity_of(entry),
                         builder_.CreateGEP(entry.type, table, clear_.getArg(step_parameter)));

    // An entry that is still the identity may be no place of the program's.
    builder_.SetInsertPoint(end_of_merge_);
    Value* origin = written.bases.front().first;
    if (auto* marker = llvm::dyn_cast<llvm::Instruction>(origin)) origin = builder_.Insert(marker->clone());
    Value* total =
        builder_.CreateLoad(entry.type, builder_.CreateGEP(entry.type, table, merge_.getArg(step_parameter)));
    builder_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(builder_.CreateICmpNE(total, identity_of(entry)),
                                                            end_of_merge_, false));
    update_array(entry, written, origin,
                 builder_.CreateGEP(entry.type, origin, merge_.getArg(step_parameter)), total);
    return table;
  }

  llvm::Module& kernel_;
  Analysis& analysis_;
  const std::uint32_t entries_;
  llvm::IRBuilder<> builder_;
  llvm::Function &clear_, &merge_;
  llvm::Instruction* const end_of_merge_;
};

}  // namespace

std::uint32_t update_in_tables(llvm::Module& kernel, Analysis& analysis) {
  const std::vector<Note>& notes = analysis.summary.journal.notes;
  std::uint32_t row = 0;
  for (const Note& note : notes) row += note.size;
  const std::uint32_t entries = std::min(std::bit_floor(bytes_of_all_tables / row), most_entries);
  TableMaker maker(kernel, analysis, entries);
  for (const auto [note, write] : llvm::zip(notes, analysis.journal.writes)) maker.add(note, write);
  return entries;
}

}  // namespace lambdajit::cuda
