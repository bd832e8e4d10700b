#include "runtime/compile/skeletons/link.hpp"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/pass_runner.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

void define_copy(llvm::Module& skeleton, std::uint64_t size) {
  llvm::Function* copy = skeleton.getFunction("lambdajit.copy");
  if (copy == nullptr) return;
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(skeleton.getContext(), "", copy));
  // The CPU also copies the user's own elements, which may be aligned to less than their size.
  const llvm::Align alignment =
      llvm::commonAlignment(llvm::Align(skeleton.getTargetTriple().isNVPTX() ? 16 : 1), size);
  if (size <= 8 && std::has_single_bit(size)) {  // As a number, which the vectoriser can widen.
    builder.CreateAlignedStore(
        builder.CreateAlignedLoad(builder.getIntNTy(8 * size), copy->getArg(1), alignment), copy->getArg(0),
        alignment);
  } else {
    builder.CreateMemCpy(copy->getArg(0), alignment, copy->getArg(1), alignment, size);
  }
  builder.CreateRetVoid();
}

// Before any inlining: locals get their fixed sizes, and the branches not taken drop what they call.
void fold_constants(llvm::Module& skeleton) {
  llvm::FunctionPassManager simplify;
  simplify.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
  simplify.addPass(llvm::EarlyCSEPass());
  simplify.addPass(llvm::SimplifyCFGPass());
  llvm::ModulePassManager passes;
  passes.addPass(llvm::GlobalDCEPass());
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(simplify)));
  passes.addPass(llvm::GlobalDCEPass());
  PassRunner(nullptr).run(passes, skeleton);
}

// Callees first. Otherwise a `__restrict` parameter would be inlined while its uses are still calls, and be
// lost.
void inline_from_below(llvm::Function& function, llvm::SmallPtrSetImpl<llvm::Function*>& started) {
  if (function.isDeclaration() || !started.insert(&function).second) return;
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  }
  while (!calls.empty()) {
    llvm::CallBase* call = calls.pop_back_val();
    llvm::Function* callee = call->getCalledFunction();
    if (callee == nullptr || !callee->hasFnAttribute(llvm::Attribute::AlwaysInline) ||
        callee->isDeclaration())
      continue;
    inline_from_below(*callee, started);
    llvm::InlineFunctionInfo inlined;
    if (!llvm::isInlineViable(*callee).isSuccess() || !llvm::InlineFunction(*call, inlined).isSuccess())
      continue;
    // An element function that was passed as a pointer is now called by name.
    llvm::copy_if(inlined.InlinedCallSites, std::back_inserter(calls), [](llvm::CallBase* inner) {
      return inner->getCalledOperand()->getName().starts_with("lambdajit.");
    });
  }
  if (llvm::none_of(function.args(),
                    [](const llvm::Argument& parameter) { return parameter.hasNoAliasAttr(); }))
    return;
  llvm::FunctionPassManager passes;  // A lambda's captures would hide those uses too.
  passes.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
  PassRunner(nullptr).run(passes, function);
}

}  // namespace

llvm::Error link_skeleton(llvm::Module& kernel, llvm::StringRef name, const Mode& mode,
                          llvm::StringMap<std::int64_t> constants) {
  auto parsed = llvm::parseBitcodeFile({skeleton_bitcode(name), name}, kernel.getContext());
  if (!parsed) return parsed.takeError();
  llvm::Module& skeleton = **parsed;
  skeleton.setTargetTriple(kernel.getTargetTriple());
  skeleton.setDataLayout(kernel.getDataLayout());
  for (const char* list : {"llvm.used", "llvm.compiler.used"}) {
    if (llvm::GlobalVariable* used = skeleton.getNamedGlobal(list)) used->eraseFromParent();
  }

  constants.try_emplace("value_size", mode.value_size);
  constants.try_emplace("is_exclusive", mode.flags & lambdajit_call_exclusive);
  constants.try_emplace("wants_least", mode.flags & lambdajit_call_least);
  constants.try_emplace("wants_greatest", mode.flags & lambdajit_call_greatest);
  constants.try_emplace("keeps_first", mode.flags & lambdajit_call_keeps_first);
  constants.try_emplace("keeps_second", mode.flags & lambdajit_call_keeps_second);
  constants.try_emplace("keeps_common", mode.flags & lambdajit_call_keeps_common);
  constants.try_emplace("packs", mode.flags & lambdajit_call_packs);
  constants.try_emplace("is_narrow", mode.narrow);
  constants.try_emplace("has_rejects", kernel.getFunction(format::reject) != nullptr);
  for (llvm::GlobalVariable& variable : skeleton.globals()) {
    if (!variable.isDeclaration() || !variable.getValueType()->isIntegerTy()) continue;
    variable.setInitializer(
        llvm::ConstantInt::get(variable.getValueType(), constants.lookup(variable.getName())));
    variable.setLinkage(llvm::GlobalValue::PrivateLinkage);
    variable.setConstant(true);
  }
  define_copy(skeleton, constants["value_size"]);

  for (llvm::Function& function : skeleton) {
    if (function.isDeclaration()) continue;
    function.setComdat(nullptr);
    const bool is_entry = function.getName().starts_with(kernel_prefix);
    const bool is_wanted = is_entry && constants.lookup(("without_" + function.getName()).str()) == 0;
    function.setLinkage(is_wanted ? llvm::GlobalValue::ExternalLinkage : llvm::GlobalValue::InternalLinkage);
    if (!function.hasFnAttribute(llvm::Attribute::NoInline))
      function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
  fold_constants(skeleton);

  if (llvm::Linker::linkModules(kernel, std::move(*parsed))) {
    return llvm::createStringError("the skeleton " + name + " does not link");
  }
  for (llvm::Function& function : kernel) {
    if (!function.isDeclaration() && !function.getName().starts_with(kernel_prefix)) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  llvm::SmallPtrSet<llvm::Function*, 32> started;
  for (llvm::Function& function : kernel) inline_from_below(function, started);
  return llvm::Error::success();
}

llvm::Error link_stencil(llvm::Module& kernel, llvm::StringRef name, const Mode& mode,
                         llvm::StringMap<std::int64_t> constants) {
  constants["rank"] = mode.stencil.rank;
  constants["output_size"] = mode.stencil.output_size;
  for (const auto [axis, radius] :
       llvm::zip(std::array{"z_radius", "y_radius", "x_radius"}, mode.stencil.radius))
    constants[axis] = distance_of(radius);

  constexpr const char* own_tap = "kernel_tap";
  if (llvm::Function* tap = kernel.getFunction(format::tap)) tap->setName(own_tap);
  if (llvm::Error error = link_skeleton(kernel, name, mode, std::move(constants))) return error;
  llvm::Function* tap = kernel.getFunction(own_tap);
  if (!tap->use_empty()) return llvm::createStringError("a read of a neighbour cannot be inlined");
  tap->eraseFromParent();
  return llvm::Error::success();
}

}  // namespace lambdajit
