#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>

#include "runtime/compile/cuda/lower.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cuda {
namespace {

// Null if it is not installed. The path never changes.
const llvm::MemoryBuffer* libdevice(const std::string& path) {
  static const auto file = llvm::MemoryBuffer::getFile(path);
  return file ? file->get() : nullptr;
}

// NVPTX computes a remainder as a - trunc(a / b) * b, which is not exact.
void call_fmod(llvm::Function& function) {
  for (llvm::Instruction& remainder : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (remainder.getOpcode() != llvm::Instruction::FRem) continue;
    llvm::Type* type = remainder.getType();
    llvm::FunctionCallee fmod =
        function.getParent()->getOrInsertFunction(type->isFloatTy() ? "fmodf" : "fmod", type, type, type);
    llvm::cast<llvm::Function>(fmod.getCallee())->addFnAttr(format::maths);
    remainder.replaceAllUsesWith(
        llvm::IRBuilder<>(&remainder).CreateCall(fmod, {remainder.getOperand(0), remainder.getOperand(1)}));
    remainder.eraseFromParent();
  }
}

// The program's function is there only to set `errno`.
void use_root_instruction(llvm::Module& kernel) {
  for (const char* name : {"sqrt", "sqrtf"}) {
    llvm::Function* root = kernel.getFunction(name);
    if (root == nullptr || !root->hasFnAttribute(format::maths)) continue;
    for (llvm::User* user : llvm::make_early_inc_range(root->users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      call->replaceAllUsesWith(
          llvm::IRBuilder<>(call).CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, call->getArgOperand(0)));
      call->eraseFromParent();
    }
  }
}

// libdevice asks how precise it should be. Left to itself LLVM says not at all; nvcc's default is to round
// right.
void ask_for_precision(llvm::Module& kernel) {
  llvm::Function* question = kernel.getFunction("__nvvm_reflect");
  if (question == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(question->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    llvm::StringRef name;
    if (!llvm::getConstantStringInfo(call->getArgOperand(0), name) || !name.starts_with("__CUDA_PREC_"))
      continue;
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
    call->eraseFromParent();
  }
}

// `long` is `long long` here.
std::string device_name(llvm::StringRef name) {
  return (llvm::Twine(name.starts_with("lrint") || name.starts_with("lround") ? "__nv_l" : "__nv_") + name)
      .str();
}

}  // namespace

llvm::Error link_maths(llvm::Module& kernel, bool allowed, const std::string& path) {
  for (llvm::Function* function : element_functions(kernel)) call_fmod(*function);
  if (allowed) use_root_instruction(kernel);
  llvm::SmallVector<llvm::Function*> called;
  for (llvm::Function& function : kernel) {
    if (function.hasFnAttribute(format::maths) && !function.use_empty()) called.push_back(&function);
  }
  if (called.empty()) return llvm::Error::success();
  const std::string calls = "it calls `" + called.front()->getName().str() + "`";
  if (!allowed) {
    return llvm::createStringError(
        calls + ", whose last bits or `errno` differ there; build with -fno-math-errno -fapprox-func");
  }
  if (libdevice(path) == nullptr) {
    return llvm::createStringError(calls + ", and the CUDA Toolkit's libdevice is not at " + path);
  }

  auto library = llvm::getLazyBitcodeModule(*libdevice(path), kernel.getContext());
  if (!library) return library.takeError();
  (*library)->setTargetTriple(kernel.getTargetTriple());
  (*library)->setDataLayout(kernel.getDataLayout());
  for (llvm::Function* function : called) {
    const llvm::Function* own = (*library)->getFunction(device_name(function->getName()));
    if (own == nullptr || own->getFunctionType() != function->getFunctionType()) {
      return llvm::createStringError("it calls `" + function->getName() + "`, which the GPU lacks");
    }
    function->setName(own->getName());
  }
  if (llvm::Linker::linkModules(kernel, std::move(*library), llvm::Linker::LinkOnlyNeeded)) {
    return llvm::createStringError("libdevice does not link");
  }
  ask_for_precision(kernel);
  return llvm::Error::success();
}

}  // namespace lambdajit::cuda
