#include "runtime/compile/vectorise/form.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/vectorise/private_memory.hpp"
#include "runtime/compile/vectorise/vector_maths.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::isa;

// Beyond these, the loads or stores of the gaps cost more than a gather or a scatter.
constexpr std::int64_t widest_interleaved_load = 8;
constexpr std::int64_t widest_interleaved_store = 6;

bool is_number(const llvm::Type* type) {
  return type->isIntOrPtrTy() || type->isFloatTy() || type->isDoubleTy() || type->is16bitFPTy();
}

std::int64_t size_of(const llvm::Instruction& access) {
  return std::int64_t(access.getDataLayout().getTypeStoreSize(access.getAccessType()->getScalarType()));
}

Form form_of_access(const llvm::Instruction& access, const Uniformity& uniformity) {
  llvm::Type* type = access.getAccessType()->getScalarType();
  if (access.isAtomic() || access.isVolatile() || !is_number(type) ||
      !llvm::is_contained<std::uint64_t>({8, 16, 32, 64}, access.getDataLayout().getTypeSizeInBits(type))) {
    return Form::by_lane;
  }
  const Shape address = uniformity.shape_of(llvm::getLoadStorePointerOperand(&access));
  if (!address.has_base() || address.stride % size_of(access) != 0) return Form::scattered;
  const bool is_load = isa<llvm::LoadInst>(access);
  const std::int64_t stride = element_stride(access, uniformity);
  const std::int64_t fields = field_count(access);
  if (!access.getAccessType()->isVectorTy()) {
    if (stride == 1 || stride == -1) return Form::contiguous;
    if (stride == 0 && is_load) return Form::broadcast;
  }
  const std::int64_t widest =
      std::max(is_load ? widest_interleaved_load : widest_interleaved_store, fields + 2);
  return stride >= std::max<std::int64_t>(fields, 2) && stride <= widest ? Form::interleaved
                                                                         : Form::scattered;
}

Form form_of_call(const llvm::CallInst& call, const Uniformity& uniformity, const VectorUnit& target) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr) return Form::by_lane;
  if (callee->isIntrinsic()) {
    const llvm::Intrinsic::ID id = callee->getIntrinsicID();
    for (const llvm::Use& argument : call.args()) {
      const bool stays_scalar =
          llvm::isVectorIntrinsicWithScalarOpAtArg(id, argument.getOperandNo(), nullptr);
      if (!is_number(argument->getType()) || (stays_scalar && !uniformity.shape_of(argument).is_uniform()))
        return Form::by_lane;
    }
    return llvm::isTriviallyVectorizable(id) || isa<llvm::WithOverflowInst>(call) ? Form::vector
                                                                                  : Form::by_lane;
  }
  llvm::Type* type = call.getType();
  const bool has_vector_form =
      target.vector_maths && callee->hasFnAttribute(format::maths) &&
      (type->isFloatTy() || type->isDoubleTy()) &&
      !vector_maths_symbol(callee->getName(), call.arg_size(), 128 / type->getScalarSizeInBits(), 128)
           .empty();
  return has_vector_form ? Form::maths_call : Form::by_lane;
}

}  // namespace

Form form_of(const llvm::Instruction& instruction, const Uniformity& uniformity, const VectorUnit& target) {
  if (uniformity.shape_of(&instruction).is_uniform()) return Form::scalar;
  if (isa<llvm::LoadInst, llvm::StoreInst>(instruction)) return form_of_access(instruction, uniformity);
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
    return form_of_call(*call, uniformity, target);
  if (isa<llvm::PHINode, llvm::BranchInst, llvm::ExtractValueInst, llvm::InsertValueInst>(instruction))
    return Form::vector;
  if (isa<llvm::ExtractElementInst, llvm::InsertElementInst>(instruction)) {
    const auto* index =
        llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1));
    const std::size_t count = members_of(instruction.getOperand(0)->getType()).size();
    return index != nullptr && index->getValue().ult(count) ? Form::vector : Form::by_lane;
  }
  const bool is_on_numbers =
      is_number(instruction.getType()) && llvm::all_of(instruction.operands(), [](const llvm::Value* value) {
        return is_number(value->getType());
      });
  return is_on_numbers && !instruction.mayReadOrWriteMemory() ? Form::vector : Form::by_lane;
}

bool needs_live_lane(const llvm::Instruction& instruction, const Uniformity& uniformity,
                     const VectorUnit& target) {
  if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&instruction))
    return branch->isConditional() && uniformity.shape_of(branch->getCondition()).is_uniform();
  if (isa<llvm::PHINode>(instruction)) return false;
  switch (form_of(instruction, uniformity, target)) {
    case Form::scalar: return !llvm::isSafeToSpeculativelyExecute(&instruction);
    case Form::broadcast: return true;
    case Form::contiguous: return is_interleaved_private(instruction);
    default: return false;
  }
}

std::int64_t element_stride(const llvm::Instruction& access, const Uniformity& uniformity) {
  return uniformity.shape_of(llvm::getLoadStorePointerOperand(&access)).stride / size_of(access);
}

unsigned field_count(const llvm::Instruction& access) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(access.getAccessType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

bool is_loaded_in_pieces(const llvm::Instruction& access) {
  return isa<llvm::LoadInst>(access) && (field_count(access) > 1 || size_of(access) < 4);
}

bool has_whole_chunks(const llvm::Instruction& access) {
  return size_of(access) >= 4 && !access.getAccessType()->isPtrOrPtrVectorTy() &&
         8 * size_of(access) * field_count(access) % chunk_bits == 0;
}

bool can_be_turned(const llvm::Instruction& access, const Uniformity& uniformity) {
  const Shape address = uniformity.shape_of(llvm::getLoadStorePointerOperand(&access));
  const std::int64_t size = size_of(access);
  return address.has_base() && has_whole_chunks(access) && address.stride % size == 0 &&
         std::abs(address.stride) >= size * field_count(access);
}

llvm::SmallVector<llvm::Type*, 4> members_of(llvm::Type* type) {
  if (auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type))
    return llvm::SmallVector<llvm::Type*, 4>(vector->getNumElements(), vector->getElementType());
  return llvm::SmallVector<llvm::Type*, 4>(type->isStructTy() ? type->subtypes()
                                                              : llvm::ArrayRef<llvm::Type*>());
}

bool fits_in_lanes(llvm::Type* type) {
  const auto members = members_of(type);
  return members.empty() ? is_number(type) : llvm::all_of(members, is_number);
}

}  // namespace lambdajit::vectorise
