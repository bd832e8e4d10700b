#include "runtime/compile/frames.hpp"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

namespace lambdajit {
namespace {

constexpr const char* site_key = "lambdajit.site";

// The linker drops a local symbol before perf is told of it.
void give_symbol(llvm::Function& function, const llvm::Twine& name) {
  function.setName(name);
  function.setLinkage(llvm::GlobalValue::ExternalLinkage);
  function.setVisibility(llvm::GlobalValue::HiddenVisibility);
}

// Profilers name code by its symbol, but the linker's caller looks for `entry`. So that only jumps.
void rename_behind_jump(llvm::Function& function, const llvm::Twine& name) {
  auto* jump = llvm::Function::Create(function.getFunctionType(), llvm::GlobalValue::ExternalLinkage, "",
                                      function.getParent());
  jump->copyAttributesFrom(&function);
  jump->takeName(&function);
  give_symbol(function, name);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", jump));
  const llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(jump->args()));
  llvm::CallInst* call = builder.CreateCall(&function, arguments);
  call->setTailCall();
  call->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
}

void put_in_frame(llvm::Function& function, llvm::DISubprogram* frame) {
  llvm::LLVMContext& context = function.getContext();
  function.setSubprogram(frame);
  function.setUWTableKind(llvm::UWTableKind::Async);
  function.addFnAttr("frame-pointer", "all");
  auto* call = llvm::DILocation::getDistinct(context, frame->getLine(), 0, frame);
  llvm::DenseMap<const llvm::MDNode*, llvm::MDNode*> moved;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const llvm::DebugLoc place = instruction.getDebugLoc();
    instruction.setDebugLoc(
        !place ? call
               : llvm::DILocation::get(context, place.getLine(), place.getCol(), place.getScope(),
                                       llvm::DebugLoc::appendInlinedAt(place, call, context, moved)));
  }
}

}  // namespace

void drop_lines(llvm::Module& kernel) { llvm::StripDebugInfo(kernel); }

void keep_lines(llvm::Module& kernel, llvm::StringRef site) {
  llvm::LLVMContext& context = kernel.getContext();
  kernel.getOrInsertNamedMetadata(site_key)->addOperand(
      llvm::MDNode::get(context, llvm::MDString::get(context, site)));
}

void add_frames(llvm::Module& kernel, llvm::StringRef entry) {
  const llvm::NamedMDNode* kept = kernel.getNamedMetadata(site_key);
  if (kept == nullptr) return;
  const llvm::StringRef site = llvm::cast<llvm::MDString>(kept->getOperand(0)->getOperand(0))->getString();
  const auto [path, digits] = site.rsplit(':');
  unsigned line = 0;
  digits.getAsInteger(10, line);

  const std::string name = ("lambdajit at " + llvm::sys::path::filename(site)).str();
  for (llvm::Function& function : kernel) {
    if (!function.isDeclaration() && function.getName() != entry)
      give_symbol(function, name + " " + function.getName().str());
  }
  rename_behind_jump(*kernel.getFunction(entry), name);

  llvm::DIBuilder builder(kernel);
  llvm::DIFile* file = builder.createFile(path, "");
  builder.createCompileUnit(llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C_plus_plus_14), file,
                            "LambdaJIT",
                            /*isOptimized=*/true, "", 0, "", llvm::DICompileUnit::FullDebug);
  llvm::DISubroutineType* type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  for (llvm::Function& function : kernel) {
    if (function.isDeclaration()) continue;
    put_in_frame(function, builder.createFunction(
                               file, function.getName(), "", file, line, type, line, llvm::DINode::FlagZero,
                               llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized));
  }
  builder.finalize();
}

}  // namespace lambdajit
