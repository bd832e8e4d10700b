// An index that comes from data could point anywhere, unless it indexes something whose length is known.
// Going past an array or a span is undefined, so its bound may be stated as an assumption, which survives
// inlining and which the runtime's analysis reads like any other condition.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "stages.hpp"

namespace lambdajit::plugin {
namespace {

// Programs do write &a[size], so only an element that is used must lie below the size.
bool is_dereferenced(const llvm::Value& element) {
  return llvm::any_of(element.users(), [&](const llvm::User* user) {
    if (const auto* field = llvm::dyn_cast<llvm::GetElementPtrInst>(user)) {
      return field->getSourceElementType()->isStructTy() && is_dereferenced(*field);
    }
    return llvm::getLoadStorePointerOperand(user) == &element;
  });
}

void assume_within(llvm::IRBuilder<>& builder, llvm::Instruction& element, llvm::Value* index,
                   llvm::Value* size) {
  builder.CreateAssumption(is_dereferenced(element) ? builder.CreateICmpULT(index, size)
                                                    : builder.CreateICmpULE(index, size));
}

void bound_subscript(llvm::CallInst& call, const IndexLimit& limit) {
  llvm::IRBuilder<> builder(call.getNextNode());  // After the call, so a hardened library's check stays.
  llvm::Value* size = nullptr;
  if (limit.fixed) {
    size = builder.getInt64(*limit.fixed);
  } else {
    llvm::Value* after_pointer = builder.CreateConstGEP1_64(builder.getPtrTy(), call.getArgOperand(0), 1);
    size = builder.CreateLoad(builder.getInt64Ty(), after_pointer);
  }
  assume_within(builder, call, call.getArgOperand(1), size);
}

void bound_builtin_array(llvm::GetElementPtrInst& element) {
  auto* array = llvm::dyn_cast<llvm::ArrayType>(element.getSourceElementType());
  if (array == nullptr || element.getNumIndices() != 2 || !element.isInBounds()) return;
  // Two undefined idioms are common enough to spare: a[0][flat], and a last member T[1] that goes on.
  const auto* outer = llvm::dyn_cast<llvm::GEPOperator>(element.getPointerOperand());
  if (outer != nullptr && outer->getSourceElementType()->isArrayTy()) return;
  if (const auto* whole = llvm::dyn_cast<llvm::GlobalVariable>(element.getPointerOperand())) {
    // By size, since an array whose initialiser ends in zeros is given the type of a struct.
    const llvm::DataLayout& layout = element.getDataLayout();
    if (layout.getTypeAllocSize(whole->getValueType()) != layout.getTypeAllocSize(array)) return;
  }
  llvm::Value* index = element.getOperand(2);
  if (array->getNumElements() <= 1 || llvm::isa<llvm::Constant>(index)) return;
  if (!index->getType()->isIntegerTy(64)) return;
  llvm::IRBuilder<> builder(&element);
  assume_within(builder, element, index, builder.getInt64(array->getNumElements()));
}

}  // namespace

void assume_index_bounds(llvm::Module& kernel, SourceFacts& facts) {
  for (llvm::Function& function : kernel) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) {
        bound_builtin_array(*element);
      } else if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
                 call && call->getCalledFunction()) {
        if (const auto limit = facts.index_limit(call->getCalledFunction()->getName())) {
          bound_subscript(*call, *limit);
        }
      }
    }
  }
}

}  // namespace lambdajit::plugin
