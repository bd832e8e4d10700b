#include "runtime/compile/cpu/inline_case.hpp"

#include <llvm/IR/IRBuilder.h>

#include "runtime/compile/analysis/library_functions.hpp"

namespace lambdajit::cpu {
namespace {

// The GNU C library's functions are a look-up in a table of the thread's locale, from -128 to 255.
void look_up(llvm::CallInst& call, llvm::StringRef name) {
  llvm::Function& function = *call.getFunction();
  llvm::IRBuilder<> builder(function.getEntryBlock().getTerminator());
  if (call.getParent()->isEntryBlock()) builder.SetInsertPoint(&call);
  llvm::FunctionCallee locate =
      function.getParent()->getOrInsertFunction(("__ctype_" + name + "_loc").str(), builder.getPtrTy());
  llvm::CallInst* place = builder.CreateCall(locate);
  place->setDoesNotAccessMemory(), place->setDoesNotThrow(), place->addFnAttr(llvm::Attribute::WillReturn);
  llvm::LoadInst* table = builder.CreateLoad(builder.getPtrTy(), place);

  builder.SetInsertPoint(&call);
  llvm::Value* letter = call.getArgOperand(0);
  llvm::Value* is_listed =
      builder.CreateICmpULT(builder.CreateAdd(letter, builder.getInt32(128)), builder.getInt32(384));
  llvm::Value* entry = builder.CreateInBoundsGEP(
      builder.getInt32Ty(), table, builder.CreateSelect(is_listed, letter, builder.getInt32(0)));
  call.replaceAllUsesWith(
      builder.CreateSelect(is_listed, builder.CreateLoad(builder.getInt32Ty(), entry), letter));
  call.eraseFromParent();
}

}  // namespace

void inline_case_functions(llvm::Module& kernel) {
  for (const llvm::StringRef name : {"tolower", "toupper"}) {
    llvm::Function* callee = kernel.getFunction(name);
    if (callee == nullptr) continue;
    for (llvm::User* user : llvm::make_early_inc_range(callee->users())) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call != nullptr && call->getCalledFunction() == callee && uses_only_locale(*call))
        look_up(*call, name);
    }
  }
}

}  // namespace lambdajit::cpu
