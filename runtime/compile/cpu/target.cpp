#include "runtime/compile/cpu/target.hpp"

#include <llvm/IR/ReplaceConstant.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/vectorise/vector_maths.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

constexpr llvm::StringLiteral address_prefix = "lambdajit.address.";

std::string features_of_host() {
  llvm::SubtargetFeatures features;
  for (const auto& [name, is_there] : llvm::sys::getHostCPUFeatures()) features.AddFeature(name, is_there);
  return features.getString();
}

// Gives the function that now stands for the `thread_local`.
llvm::Function* ask_for_address(llvm::GlobalValue& variable) {
  auto* giver = llvm::Function::Create(llvm::FunctionType::get(variable.getType(), false),
                                       llvm::GlobalValue::ExternalLinkage, "", variable.getParent());
  giver->setDoesNotThrow();
  llvm::convertUsersOfConstantsToInstructions({&variable});
  llvm::DenseMap<llvm::Function*, llvm::Value*> addresses;
  for (llvm::Use& use : llvm::make_early_inc_range(variable.uses())) {
    llvm::Function* user = llvm::cast<llvm::Instruction>(use.getUser())->getFunction();
    llvm::Value*& address = addresses[user];
    if (address == nullptr) address = llvm::CallInst::Create(giver, "", user->getEntryBlock().begin());
    use.set(address);
  }
  variable.eraseFromParent();
  return giver;
}

}  // namespace

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  const bool is_host = target.processor.empty();
  std::string ignored;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, ignored)
          ->createTargetMachine(triple, is_host ? llvm::sys::getHostCPUName() : target.processor,
                                is_host ? features_of_host() : target.features, {}, llvm::Reloc::PIC_,
                                llvm::CodeModel::Small, llvm::CodeGenOptLevel::Aggressive));
}

std::string address_symbol(std::size_t index, llvm::StringRef symbol) {
  return (address_prefix + llvm::Twine(index) + "." + symbol.ltrim('\1')).str();
}

std::optional<std::size_t> place_in_address_table(llvm::StringRef symbol) {
  std::size_t index = 0;
  if (!symbol.consume_front(address_prefix) || symbol.consumeInteger(10, index)) return std::nullopt;
  return index;
}

void refer_to_address_table(llvm::Module& kernel) {
  for (const auto [index, name] : llvm::enumerate(address_names(kernel))) {
    if (llvm::GlobalValue* symbol = kernel.getNamedValue(name)) {
      if (symbol->isThreadLocal()) symbol = ask_for_address(*symbol);
      symbol->setName(address_symbol(index, name));
      symbol->setDSOLocal(false);
    }
  }
}

bool lacks_vector_maths(const llvm::Module& kernel, const Mode& mode) {
  if (mode.own_maths || mode.no_folding || !skeleton_of(mode.skeleton).is_sliceable) return false;
  if ((mode.flags & lambdajit_call_predicate) != 0 || !(mode.independent || mode.vouched)) return false;
  return llvm::any_of(kernel, [](const llvm::Function& function) {
    if (!function.hasFnAttribute(format::maths) || function.use_empty()) return false;
    const unsigned lanes = function.getReturnType()->isFloatTy() ? 4 : 2;
    return !vectorise::vector_maths_symbol(function.getName(), function.arg_size(), lanes, 128).empty();
  });
}

}  // namespace lambdajit::cpu
