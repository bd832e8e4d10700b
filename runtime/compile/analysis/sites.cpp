#include "runtime/compile/analysis/sites.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/effects.hpp"

namespace lambdajit {
namespace {

constexpr const char* number_label = "lambdajit.site";

}  // namespace

llvm::SmallVector<llvm::CallBase*> call_sites(llvm::Module& kernel) {
  llvm::SmallVector<llvm::CallBase*> sites;
  for (llvm::Function* function : element_functions(kernel)) {
    for (llvm::Instruction& instruction : llvm::instructions(*function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr || llvm::isa<llvm::IntrinsicInst>(call) || call->doesNotReturn()) continue;
      const llvm::Function* callee = call->getCalledFunction();
      if ((callee == nullptr || callee->isDeclaration()) && effect_of(*call)) sites.push_back(call);
    }
  }
  return sites;
}

void number_sites(llvm::Module& kernel) {
  llvm::LLVMContext& context = kernel.getContext();
  for (const auto [number, call] : llvm::enumerate(call_sites(kernel))) {
    llvm::Constant* value = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), number);
    call->setMetadata(number_label, llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(value)));
  }
}

std::uint32_t number_of_site(const llvm::CallBase& call) {
  const llvm::MDNode* label = call.getMetadata(number_label);
  return label != nullptr ? llvm::mdconst::extract<llvm::ConstantInt>(label->getOperand(0))->getZExtValue()
                          : absent;
}

llvm::LoadInst* trace_target(llvm::CallBase& call, CallSite& site) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(call.getCalledOperand());
  while (load != nullptr && site.hops < site.offsets.size()) {
    llvm::APInt offset(64, 0);
    auto* earlier = llvm::dyn_cast<llvm::LoadInst>(
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(call.getDataLayout(), offset, true));
    if (earlier == nullptr) break;
    site.offsets[site.hops++] = std::int32_t(offset.getSExtValue());
    load = earlier;
  }
  return load;
}

}  // namespace lambdajit
