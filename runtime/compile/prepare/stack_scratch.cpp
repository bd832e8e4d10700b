// C++ lets an implementation leave out the calls of `operator new` that `std::allocator` and new-expressions
// make. A local vector then costs nothing, and no unknown call stands in the way of the proof.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "runtime/compile/prepare/prepare.hpp"

namespace lambdajit {
namespace {

using llvm::isa;

// A call is planned only on a stack that has room for this.
constexpr std::uint64_t most_bytes = 32 << 10;

bool calls(const llvm::Value* value, std::initializer_list<llvm::StringRef> names) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->hasFnAttr(llvm::Attribute::Builtin) &&
         llvm::is_contained(names, call->getCalledOperand()->getName());
}

bool is_only_from(const llvm::Value* pointer, const llvm::CallInst& allocation) {
  llvm::SmallVector<const llvm::Value*> origins;
  llvm::getUnderlyingObjects(pointer, origins, nullptr, 0);
  return llvm::all_of(
      origins, [&](auto* origin) { return origin == &allocation || isa<llvm::ConstantPointerNull>(origin); });
}

// Nothing if the memory may outlive the step, or be freed in another's place.
std::optional<llvm::SmallVector<llvm::CallInst*>> releases_of(llvm::CallInst& allocation) {
  llvm::SmallVector<llvm::CallInst*> releases;
  llvm::SmallSetVector<llvm::Value*, 16> pointers;
  pointers.insert(&allocation);
  for (std::size_t k = 0; k < pointers.size(); ++k) {
    for (llvm::Use& use : pointers[k]->uses()) {
      llvm::User* user = use.getUser();
      const auto is_distance = [](const llvm::User* other) { return isa<llvm::SubOperator>(other); };
      if (isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(user)) {
        pointers.insert(user);
      } else if (calls(user, {"_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm"}) && is_only_from(use, allocation)) {
        releases.push_back(llvm::cast<llvm::CallInst>(user));
      } else if (!isa<llvm::LoadInst, llvm::ICmpInst, llvm::MemIntrinsic>(user) &&
                 !(isa<llvm::StoreInst>(user) && use.getOperandNo() == 1) &&
                 !(isa<llvm::PtrToIntInst>(user) && llvm::all_of(user->users(), is_distance))) {
        return std::nullopt;
      }
    }
  }
  return releases;
}

}  // namespace

bool put_scratch_on_stack(llvm::Function& step) {
  llvm::SmallVector<std::pair<llvm::CallInst*, llvm::SmallVector<llvm::CallInst*>>> scratch;
  for (llvm::Instruction& instruction : llvm::instructions(step)) {
    if (!calls(&instruction, {"_Znwm", "_Znam"})) continue;
    auto& allocation = llvm::cast<llvm::CallInst>(instruction);
    const auto releases = releases_of(allocation);
    // With any allocation left, the code could never run.
    if (!releases || releases->empty() || llvm::isPotentiallyReachable(allocation.getNextNode(), &allocation))
      return false;
    scratch.emplace_back(&allocation, *releases);
  }
  for (const auto& [allocation, releases] : scratch) {
    llvm::IRBuilder<> builder(allocation);
    llvm::Value* size = allocation->getArgOperand(0);
    llvm::Instruction* too_much = llvm::SplitBlockAndInsertIfThen(
        builder.CreateICmpUGT(size, builder.getInt64(most_bytes / scratch.size())), allocation,
        /*Unreachable=*/true);
    builder.SetInsertPoint(allocation);
    llvm::AllocaInst* room = builder.CreateAlloca(builder.getInt8Ty(), size);
    room->setAlignment(llvm::Align(64));
    allocation->replaceAllUsesWith(room);
    allocation->moveBefore(too_much->getIterator());
    allocation->removeFnAttr(llvm::Attribute::Builtin);  // Or it would be left out in turn.
    allocation->addFnAttr(llvm::Attribute::NoBuiltin);
    for (llvm::CallInst* release : releases) release->eraseFromParent();
  }
  return !scratch.empty();
}

}  // namespace lambdajit
