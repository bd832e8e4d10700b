// Follows each address back to the kernel's arguments or to a global, and walks the source types along
// the same path. That gives the runtime the user's names for its reasons, and tells it which pointers are
// the storage of a vector, or are owned.
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include <numeric>

#include "runtime/model/bitcode_format.hpp"
#include "stages.hpp"

namespace lambdajit::plugin {
namespace {

class Labeller {
 public:
  Labeller(const llvm::Function& element, const Place& arguments, SourceFacts& facts)
      : element_(element), arguments_(arguments), facts_(facts) {}

  std::optional<Member> member(const llvm::Value* address) {
    llvm::APInt offset(64, 0);
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
    while (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(address)) {
      if (!step->collectOffset(element_.getDataLayout(), 64, indices, offset)) return std::nullopt;
      address = step->getPointerOperand();
    }
    std::int64_t stride = 0;
    for (const auto& [index, scale] : indices) stride = std::gcd(stride, scale.getSExtValue());
    const std::optional<Place> whole = place(address);
    if (!whole) return std::nullopt;
    std::optional<Member> found = member_at(*whole, offset.getSExtValue(), stride);
    if (found || stride == 0 || whole->is_vector_storage) return found;
    // A pointer or an iterator that is indexed.
    found = member_at({whole->ast, whole->type, whole->name, true, nullptr}, offset.getSExtValue(), stride);
    if (found) found->name.clear();
    return found;
  }

 private:
  std::optional<Place> place(const llvm::Value* pointer) {
    if (pointer == element_.getArg(0)) return arguments_;
    if (llvm::isa<llvm::GlobalVariable>(pointer)) return facts_.global(pointer->getName());
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(pointer);
    const std::optional<Member> holder = load != nullptr ? member(load->getPointerOperand()) : std::nullopt;
    return holder ? holder->pointee : std::nullopt;
  }

  const llvm::Function& element_;
  const Place& arguments_;
  SourceFacts& facts_;
};

}  // namespace

void label_memory(llvm::Module& kernel, const Place& arguments, SourceFacts& facts) {
  llvm::LLVMContext& context = kernel.getContext();
  for (llvm::Function& function : kernel) {
    if (function.isDeclaration() || !function.hasExternalLinkage()) continue;
    Labeller labeller(function, arguments, facts);
    for (llvm::Instruction& access : llvm::instructions(function)) {
      const llvm::Value* address = llvm::getLoadStorePointerOperand(&access);
      const std::optional<Member> member = address != nullptr ? labeller.member(address) : std::nullopt;
      if (!member) continue;
      if (!member->name.empty()) {
        access.setMetadata(format::name,
                           llvm::MDNode::get(context, llvm::MDString::get(context, member->name)));
      }
      if (member->ownership && llvm::isa<llvm::LoadInst>(access) && access.getType()->isPointerTy()) {
        llvm::Constant* kind =
            llvm::ConstantInt::get(llvm::Type::getInt8Ty(context), int(*member->ownership));
        access.setMetadata(format::owner, llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(kind)));
      }
      if (member->pointee && member->pointee->is_vector_storage && access.getType()->isPointerTy()) {
        access.setMetadata(format::vector_begin, llvm::MDNode::get(context, {}));
      }
    }
  }
}

}  // namespace lambdajit::plugin
