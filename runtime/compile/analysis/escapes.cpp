#include "runtime/compile/analysis/escapes.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>

namespace lambdajit {

using llvm::isa;

void survey_arguments(llvm::Function& function, Summary& summary) {
  llvm::SmallSetVector<llvm::Value*, 16> derived;
  derived.insert(function.getArg(0));
  for (std::size_t k = 0; k < derived.size(); ++k) {
    for (const llvm::Use& use : derived[k]->uses()) {
      llvm::User* user = use.getUser();
      if (isa<llvm::GetElementPtrInst, llvm::SelectInst, llvm::PHINode>(user)) {
        derived.insert(user);
      } else if ((isa<llvm::StoreInst>(user) && use.getOperandNo() == 1) ||
                 (isa<llvm::MemIntrinsic>(user) && use.getOperandNo() == 0)) {
        summary.writes_arguments = true;
      } else if (isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user)) {
        summary.writes_arguments = summary.arguments_escape = true;
      } else if (!isa<llvm::LoadInst, llvm::ICmpInst, llvm::MemIntrinsic, llvm::AssumeInst>(user)) {
        summary.arguments_escape = true;
      }
    }
  }
}

bool is_only_followed(const llvm::Value& pointer) {
  return llvm::all_of(pointer.uses(), [](const llvm::Use& use) {
    const llvm::User* user = use.getUser();
    if (isa<llvm::GetElementPtrInst>(user)) return use.getOperandNo() == 0 && is_only_followed(*user);
    return use->getType()->isPointerTy() && (isa<llvm::LoadInst, llvm::MemIntrinsic>(user) ||
                                             (isa<llvm::StoreInst>(user) && use.getOperandNo() == 1));
  });
}

}  // namespace lambdajit
