#include "runtime/compile/cpu/maths_in_loops.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "runtime/compile/vectorise/vector_maths.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

constexpr llvm::StringLiteral stand_in_prefix = "lambdajit.widened.";

llvm::Function* declare_pure(llvm::Module& kernel, llvm::StringRef name, llvm::Type* number,
                             unsigned arguments) {
  auto* function = llvm::cast<llvm::Function>(
      kernel
          .getOrInsertFunction(name, llvm::FunctionType::get(
                                         number, llvm::SmallVector<llvm::Type*, 2>(arguments, number), false))
          .getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  return function;
}

}  // namespace

MathsInLoops::MathsInLoops(llvm::Module& kernel, const vectorise::VectorUnit& target) : kernel_(kernel) {
  for (llvm::Instruction& instruction : llvm::instructions(*kernel.getFunction(format::step))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    llvm::Type* type = instruction.getType();
    if (!target.vector_maths || call == nullptr || !call->hasFnAttr(format::maths) ||
        call->hasFnAttr(format::orders_errno) || (!type->isFloatTy() && !type->isDoubleTy()) ||
        !llvm::isPotentiallyReachable(call->getNextNode(), call))
      continue;
    llvm::Function* own = call->getCalledFunction();
    const unsigned lanes = target.register_bits / type->getScalarSizeInBits();
    const std::string symbol =
        vectorise::vector_maths_symbol(own->getName(), call->arg_size(), lanes, target.register_bits);
    if (symbol.empty()) continue;
    const std::string stand_in = (stand_in_prefix + own->getName()).str();
    kept_.append(
        {own, declare_pure(kernel, symbol, llvm::FixedVectorType::get(type, lanes), call->arg_size())});
    call->setCalledFunction(declare_pure(kernel, stand_in, type, call->arg_size()));
    call->addFnAttr(llvm::Attribute::get(kernel.getContext(), "vector-function-abi-variant",
                                         llvm::formatv("_ZGV_LLVM_N{0}{1}_{2}({3})", lanes,
                                                       std::string(call->arg_size(), 'v'), stand_in, symbol)
                                             .str()));
  }
  if (!kept_.empty()) llvm::appendToCompilerUsed(kernel, kept_);
}

MathsInLoops::~MathsInLoops() {
  for (llvm::Function& function : llvm::make_early_inc_range(kernel_)) {
    llvm::StringRef name = function.getName();
    if (!name.consume_front(stand_in_prefix)) continue;
    for (llvm::User* call : function.users())
      llvm::cast<llvm::CallInst>(call)->removeFnAttr("vector-function-abi-variant");
    function.replaceAllUsesWith(kernel_.getFunction(name));
    function.eraseFromParent();
  }
  llvm::removeFromUsedLists(kernel_, [&](llvm::Constant* used) { return llvm::is_contained(kept_, used); });
}

}  // namespace lambdajit::cpu
