// Clang tags an access with the member that the source names. That finds libstdc++'s vectors where no path
// leads from the captures: in a callee, a `thread_local` or a total.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace lambdajit {

inline constexpr std::int64_t size_of_vector = 3 * sizeof(void*);

// If the instruction reads or writes one of a vector's three pointers: its offset in the vector.
inline std::optional<std::int64_t> offset_in_vector(const llvm::Instruction& access) {
  const llvm::MDNode* tag = access.getMetadata(llvm::LLVMContext::MD_tbaa);
  const auto* type = tag != nullptr ? llvm::dyn_cast<llvm::MDNode>(tag->getOperand(0)) : nullptr;
  const auto* name = type != nullptr ? llvm::dyn_cast<llvm::MDString>(type->getOperand(0)) : nullptr;
  if (name == nullptr || !llvm::isa<llvm::LoadInst, llvm::StoreInst>(access) ||
      !access.getAccessType()->isPointerTy() || !name->getString().starts_with("_ZTSNSt12_Vector_baseI") ||
      !name->getString().ends_with("17_Vector_impl_dataE"))
    return std::nullopt;
  return llvm::mdconst::extract<llvm::ConstantInt>(tag->getOperand(2))->getSExtValue();
}

}  // namespace lambdajit
