// Gives each thread its own copy of the reductions that analysis found.
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit {
namespace {

bool is_floating(const Cell& cell) { return cell.op == CellOp::fmin || cell.op == CellOp::fmax; }

llvm::Type* floating_type(const Cell& cell) {
  llvm::LLVMContext& context = cell.type->getContext();
  return cell.type->getBitWidth() == 32 ? llvm::Type::getFloatTy(context) : llvm::Type::getDoubleTy(context);
}

}  // namespace

llvm::AtomicRMWInst::BinOp atomic_form(CellOp op) {
  switch (op) {
    case CellOp::bit_and: return llvm::AtomicRMWInst::And;
    case CellOp::bit_or: return llvm::AtomicRMWInst::Or;
    case CellOp::bit_xor: return llvm::AtomicRMWInst::Xor;
    case CellOp::smin: return llvm::AtomicRMWInst::Min;
    case CellOp::smax: return llvm::AtomicRMWInst::Max;
    case CellOp::umin: return llvm::AtomicRMWInst::UMin;
    case CellOp::umax: return llvm::AtomicRMWInst::UMax;
    default: return llvm::AtomicRMWInst::Add;
  }
}

void privatise_cells(const Analysis& analysis) {
  for (const auto [index, cell] : llvm::enumerate(analysis.cells)) {
    for (llvm::Instruction* access : cell.instructions) {
      llvm::IRBuilder<> builder(access);
      llvm::Value* cells = access->getFunction()->getArg(total_parameter);
      access->setOperand(llvm::isa<llvm::LoadInst>(access) ? 0 : 1,
                         builder.CreateConstInBoundsGEP1_64(builder.getInt64Ty(), cells, index));
      access->dropUnknownNonDebugMetadata();
    }
  }
}

llvm::Constant* identity_of(const Cell& cell) {
  const unsigned bits = cell.type->getBitWidth();
  llvm::APInt identity(bits, cell.op == CellOp::mul ? 1 : 0);
  if (cell.op == CellOp::bit_and || cell.op == CellOp::umin) identity.setAllBits();
  if (cell.op == CellOp::smin) identity = llvm::APInt::getSignedMaxValue(bits);
  if (cell.op == CellOp::smax) identity = llvm::APInt::getSignedMinValue(bits);
  if (is_floating(cell))
    identity = llvm::APFloat::getInf(floating_type(cell)->getFltSemantics(), cell.op == CellOp::fmax)
                   .bitcastToAPInt();
  return llvm::ConstantInt::get(cell.type, identity);
}

llvm::Value* apply_cell_op(llvm::IRBuilder<>& builder, const Cell& cell, llvm::Value* a, llvm::Value* b) {
  if (is_floating(cell)) {
    const auto takes_b = cell.op == CellOp::fmin ? llvm::CmpInst::FCMP_OLT : llvm::CmpInst::FCMP_OGT;
    llvm::Value* x = builder.CreateBitCast(a, floating_type(cell));
    return builder.CreateSelect(builder.CreateFCmp(takes_b, builder.CreateBitCast(b, x->getType()), x), b, a);
  }
  return cell.op == CellOp::mul ? builder.CreateMul(a, b)
                                : llvm::buildAtomicRMWValue(atomic_form(cell.op), builder, a, b);
}

void commit_cell(llvm::IRBuilder<>& builder, const Cell& cell, llvm::Value* address, llvm::Value* value) {
  constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
  llvm::Function* function = builder.GetInsertBlock()->getParent();
  auto* update = llvm::BasicBlock::Create(builder.getContext(), "commit", function);
  auto* done = llvm::BasicBlock::Create(builder.getContext(), "committed", function);
  // If no step changed the cell, its address may not even be valid.
  llvm::BasicBlock* before = builder.GetInsertBlock();
  builder.CreateCondBr(builder.CreateICmpEQ(value, identity_of(cell)), done, update);

  builder.SetInsertPoint(update);
  if (cell.op != CellOp::mul && !is_floating(cell)) {
    builder.CreateAtomicRMW(atomic_form(cell.op), address, value, llvm::MaybeAlign(), relaxed);
    builder.CreateBr(done);
  } else {
    llvm::PHINode* expected = builder.CreatePHI(cell.type, 2);
    llvm::Value* attempt =
        builder.CreateAtomicCmpXchg(address, expected, apply_cell_op(builder, cell, expected, value),
                                    llvm::MaybeAlign(), relaxed, relaxed);
    expected->addIncoming(identity_of(cell), before);
    expected->addIncoming(builder.CreateExtractValue(attempt, 0), update);
    builder.CreateCondBr(builder.CreateExtractValue(attempt, 1), done, update);
  }
  builder.SetInsertPoint(done);
}

}  // namespace lambdajit
