#include "runtime/compile/analysis/fields.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include <numeric>

#include "runtime/compile/analysis/effects.hpp"

namespace lambdajit {

using llvm::dyn_cast;

llvm::Value* bytes_through(const llvm::Use& pointer) {
  auto* access = llvm::cast<llvm::Instruction>(pointer.getUser());
  if (const auto* bytes = dyn_cast<llvm::MemIntrinsic>(access)) return bytes->getLength();
  if (const auto* call = dyn_cast<llvm::CallBase>(access)) return only_reads(*call)->bytes;
  return llvm::ConstantInt::get(llvm::Type::getInt64Ty(access->getContext()),
                                access->getDataLayout().getTypeStoreSize(access->getAccessType()));
}

Field field_of(const llvm::Use& pointer, const llvm::Value* origin) {
  constexpr unsigned most_bits = 30;
  const llvm::DataLayout& layout = llvm::cast<llvm::Instruction>(pointer.getUser())->getDataLayout();
  llvm::APInt offset(64, 0);
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
  const llvm::Value* start = pointer;
  while (const auto* step = dyn_cast<llvm::GEPOperator>(start)) {
    if (!step->isInBounds() || !step->collectOffset(layout, 64, indices, offset)) return {};
    start = step->getPointerOperand();
  }
  const auto* size = llvm::dyn_cast_or_null<llvm::ConstantInt>(bytes_through(pointer));
  std::uint64_t stride = 0;
  for (const auto& [index, scale] : indices) stride = std::gcd(stride, scale.abs().getZExtValue());
  if (start != origin || size == nullptr || !size->getValue().isIntN(most_bits) || stride >> most_bits != 0 ||
      !offset.isSignedIntN(most_bits))
    return {};
  return {std::int32_t(stride), std::int32_t(offset.getSExtValue()), std::int32_t(size->getZExtValue())};
}

}  // namespace lambdajit
