#include "runtime/compile/cpu/split_fields.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/tidy.hpp"

namespace lambdajit::cpu {
namespace {

// Null if it is no packed struct.
llvm::Type* field_type(llvm::Type* packed) {
  if (const auto* pair = llvm::dyn_cast<llvm::FixedVectorType>(packed))
    return pair->getNumElements() == 2 && pair->getElementType()->isFloatTy() ? pair->getElementType()
                                                                              : nullptr;
  const unsigned bits = packed->isIntegerTy() ? packed->getIntegerBitWidth() : 0;
  if (!llvm::is_contained({24U, 40U, 48U, 56U}, bits)) return nullptr;
  return llvm::IntegerType::get(packed->getContext(), bits == 48 ? 16 : 8);
}

void split(llvm::Instruction& access, llvm::Type* field) {
  llvm::IRBuilder<> builder(&access);
  llvm::Type* packed = llvm::getLoadStoreType(&access);
  const unsigned bits = field->getScalarSizeInBits();
  const bool loads = llvm::isa<llvm::LoadInst>(access);
  llvm::Value* whole = loads ? llvm::Constant::getNullValue(packed) : access.getOperand(0);
  for (unsigned k = 0; k < packed->getPrimitiveSizeInBits() / bits; ++k) {
    const std::uint64_t shift = std::uint64_t{k} * bits;
    llvm::Value* place =
        builder.CreateConstInBoundsGEP1_32(field, llvm::getLoadStorePointerOperand(&access), k);
    const llvm::Align alignment = llvm::commonAlignment(llvm::getLoadStoreAlignment(&access), shift / 8);
    llvm::Instruction* part = nullptr;
    if (loads) {
      part = builder.CreateAlignedLoad(field, place, alignment);
      whole = packed->isVectorTy()
                  ? builder.CreateInsertElement(whole, part, k)
                  : builder.CreateOr(whole, builder.CreateShl(builder.CreateZExt(part, packed), shift));
    } else {
      part = builder.CreateAlignedStore(packed->isVectorTy()
                                            ? builder.CreateExtractElement(whole, k)
                                            : builder.CreateTrunc(builder.CreateLShr(whole, shift), field),
                                        place, alignment);
    }
    part->copyMetadata(access);
    for (const unsigned kind : {llvm::LLVMContext::MD_tbaa, llvm::LLVMContext::MD_range})
      part->setMetadata(kind, nullptr);
  }
  if (loads) access.replaceAllUsesWith(whole);
  access.eraseFromParent();
}

}  // namespace

void split_fields(llvm::Module& kernel) {
  for (llvm::Function* function : element_functions(kernel)) {
    bool has_split = false;
    for (llvm::Instruction& access : llvm::make_early_inc_range(llvm::instructions(*function))) {
      if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(access) || access.isAtomic() || access.isVolatile())
        continue;
      llvm::Type* field = field_type(llvm::getLoadStoreType(&access));
      if (field == nullptr) continue;
      split(access, field);
      has_split = true;
    }
    if (has_split) tidy(function);
  }
}

}  // namespace lambdajit::cpu
