// Leaves each element function as one body, whose only calls are to outside or recursive functions.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compile/prepare/prepare.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

constexpr std::uint64_t most_inlined_instructions = 500'000;
constexpr int most_splitting_rounds = 4;

std::uint64_t inlined_size(llvm::Function& function, llvm::DenseMap<llvm::Function*, std::uint64_t>& sizes) {
  if (const auto [known, added] = sizes.try_emplace(&function, 0); !added) return known->second;
  std::uint64_t size = 0;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    size = std::min(size + 1 + (callee != nullptr ? inlined_size(*callee, sizes) : 0),
                    most_inlined_instructions + 1);
  }
  return sizes[&function] = size;
}

void force_inlining(llvm::Function& function) {
  for (const auto kind : {llvm::Attribute::OptimizeNone, llvm::Attribute::NoInline,
                          llvm::Attribute::OptimizeForSize, llvm::Attribute::MinSize}) {
    function.removeFnAttr(kind);
  }
  if (!function.hasExternalLinkage()) function.addFnAttr(llvm::Attribute::AlwaysInline);
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
      call->removeFnAttr(llvm::Attribute::NoInline);
    }
  }
}

// What is still called gets a private copy, and what is only pointed to becomes the program's own.
void drop_borrowed_bodies(llvm::Module& kernel) {
  llvm::SmallVector<llvm::Function*> borrowed;
  for (llvm::Function& function : kernel) {
    if (function.hasAvailableExternallyLinkage()) borrowed.push_back(&function);
  }
  for (llvm::Function* function : borrowed) {
    llvm::ValueToValueMapTy unused;
    llvm::Function* copy = llvm::CloneFunction(function, unused);
    copy->setLinkage(llvm::GlobalValue::InternalLinkage);
    function->deleteBody();
    function->removeFnAttr(llvm::Attribute::AlwaysInline);
    function->replaceUsesWithIf(copy, [](llvm::Use& use) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
      return call != nullptr && call->isCallee(&use);
    });
  }
}

// Nothing unwinds through JIT code: it runs what may throw only under a policy, where an escaping
// exception ends the program and need not run destructors.
void drop_landing_pads(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator())) llvm::changeToCall(invoke);
  }
  llvm::removeUnreachableBlocks(function);
  function.setPersonalityFn(nullptr);
}

// A step never changes its thread, so the variable can stand for its address.
void name_thread_locals(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::threadlocal_address) continue;
    call->replaceAllUsesWith(call->getArgOperand(0));
    call->eraseFromParent();
  }
}

// A stencil's `at` works only where the runtime can replace its taps.
bool is_only_tapped(const llvm::Value& place) {
  return llvm::all_of(place.users(), [](const llvm::User* user) {
    if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user))
      return call->getCalledOperand()->getName() == format::tap;
    return llvm::isa<llvm::LoadInst>(user) ||
           (llvm::isa<llvm::GetElementPtrInst>(user) && is_only_tapped(*user));
  });
}

llvm::Error check_compilable(llvm::Module& kernel) {
  if (kernel.getFunction(format::shape) != nullptr &&
      !is_only_tapped(*kernel.getFunction(format::step)->getArg(3))) {
    return llvm::createStringError(
        "it stores `at`, or passes it to a function that cannot be inlined; pass the values instead");
  }
  for (llvm::Function& function : kernel) {
    if (function.hasFnAttribute(llvm::Attribute::ReturnsTwice)) {
      return llvm::createStringError("it calls `" + function.getName() + "`, which returns twice");
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && call->isInlineAsm()) return llvm::createStringError("it has inline assembly");
    }
  }
  return llvm::Error::success();
}

}  // namespace

llvm::Error flatten(llvm::Module& kernel) {
  llvm::DenseMap<llvm::Function*, std::uint64_t> sizes;
  for (llvm::Function& function : kernel) {
    if (function.isDeclaration()) continue;
    if (function.hasExternalLinkage() && inlined_size(function, sizes) > most_inlined_instructions) {
      return llvm::createStringError("it is too large: over %llu instructions with its callees",
                                     static_cast<unsigned long long>(most_inlined_instructions));
    }
    force_inlining(function);
  }
  simplify(kernel, llvm::OptimizationLevel::O2);
  for (int round = 0; round < most_splitting_rounds && split_calls(kernel); ++round)
    simplify(kernel, llvm::OptimizationLevel::O2);
  drop_borrowed_bodies(kernel);
  remove_unused(kernel);

  if (kernel.getFunction("__cxa_begin_catch") != nullptr) {
    return llvm::createStringError("it has a try block; move that out of the lambda");
  }
  for (llvm::Function& function : kernel) {
    if (function.isDeclaration()) continue;
    drop_landing_pads(function);
    name_thread_locals(function);
  }
  remove_unused(kernel);
  return check_compilable(kernel);
}

}  // namespace lambdajit
