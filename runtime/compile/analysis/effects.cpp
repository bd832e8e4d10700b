#include "runtime/compile/analysis/effects.hpp"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compile/analysis/analyse.hpp"

#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

using Visited = llvm::SmallPtrSet<const llvm::Function*, 4>;

bool is_harmless(const llvm::IntrinsicInst& intrinsic) {
  switch (intrinsic.getIntrinsicID()) {
    case llvm::Intrinsic::prefetch:
    case llvm::Intrinsic::stacksave:
    case llvm::Intrinsic::stackrestore: return true;
    case llvm::Intrinsic::frameaddress:
    case llvm::Intrinsic::returnaddress:
    case llvm::Intrinsic::addressofreturnaddress:
    case llvm::Intrinsic::thread_pointer: return false;
    default: return intrinsic.isAssumeLikeIntrinsic() || intrinsic.doesNotAccessMemory();
  }
}

bool is_harmless(const llvm::CallBase& call, Visited& visited);

bool is_pure(const llvm::Function& function, Visited& visited) {
  if (!visited.insert(&function).second) return true;
  return llvm::all_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
    if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) return is_harmless(*call, visited);
    const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
    return address != nullptr ? llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address))
                              : !instruction.mayReadOrWriteMemory();
  });
}

// An outside function's own attributes count for nothing: `pthread_self` claims to read no memory.
bool is_harmless(const llvm::CallBase& call, Visited& visited) {
  if (aborts(call)) return true;
  if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call)) return is_harmless(*intrinsic);
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr) return false;
  if (callee->hasFnAttribute(format::maths) || callee->getName().starts_with(format::multiply_add) ||
      callee->getName() == format::tap)
    return true;
  return !callee->isDeclaration() && is_pure(*callee, visited);
}

}  // namespace

bool aborts(const llvm::CallBase& call) {
  static constexpr llvm::StringLiteral names[] = {"abort",
                                                  "__assert_fail",
                                                  "__cxa_pure_virtual",
                                                  "_ZSt9terminatev",
                                                  "_ZSt21__glibcxx_assert_failPKciS0_S0_",
                                                  "_ZNSt3__122__libcpp_verbose_abortEPKcz",
                                                  "llvm.trap",
                                                  "llvm.ubsantrap"};
  const llvm::Function* callee = call.getCalledFunction();
  return callee != nullptr && llvm::is_contained(names, callee->getName());
}

bool is_self_contained(const llvm::CallBase& call) {
  static constexpr llvm::StringLiteral names[] = {"printf",       "fprintf",
                                                  "__printf_chk", "__fprintf_chk",
                                                  "puts",         "fputs",
                                                  "putchar",      "putc",
                                                  "fputc",        "fwrite",
                                                  "fflush",       "malloc",
                                                  "calloc",       "realloc",
                                                  "free",         "_Znwm",
                                                  "_Znam",        "_ZdlPv",
                                                  "_ZdlPvm",      "_ZdaPv",
                                                  "_ZdaPvm",      "__cxa_thread_atexit"};
  const llvm::Function* callee = call.getCalledFunction();
  return callee != nullptr && llvm::is_contained(names, callee->getName());
}

bool is_allocation(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  return call != nullptr && call->getCalledFunction() != nullptr &&
         llvm::is_contained({"_Znwm", "_Znam", "malloc", "calloc"}, call->getCalledFunction()->getName());
}

bool is_contained_effect(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return false;
  const llvm::StringRef name = callee->getName();
  if (name.starts_with("_ZSt") && name.contains("__throw_")) return true;
  if (is_allocation(call) && llvm::isa<llvm::UnreachableInst>(call.getNextNode()))
    return false;                 // Too much scratch.
  if (name.contains("printf")) {  // A format can have it store a count, or read `errno`.
    llvm::StringRef format;
    const unsigned fixed = callee->getFunctionType()->getNumParams();
    if (fixed == 0 || !llvm::getConstantStringInfo(call.getArgOperand(fixed - 1), format) ||
        llvm::Regex("%[^a-zA-Z%]*[hljztL]*[nm]").match(format))
      return false;
  }
  return is_self_contained(call) && name != "realloc";
}

bool is_effect(const llvm::Instruction& instruction) {
  if (instruction.isVolatile() || instruction.isAtomic()) return true;
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::MemIntrinsic>(instruction) ||
      marked_slot(instruction) != absent)
    return false;
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr ? effect_of(*call).has_value() : instruction.mayReadOrWriteMemory();
}

std::optional<std::string> effect_of(const llvm::CallBase& call) {
  Visited visited;
  if (only_reads(call) || uses_only_locale(call) || is_harmless(call, visited)) return std::nullopt;
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr) return "makes a call through a pointer, whose effects are unknown";
  const std::string name = readable_name(callee->getName());
  if (!callee->isDeclaration()) return "calls the recursive `" + name + "`, whose accesses cannot be bounded";
  if (name == "__cxa_allocate_exception" || name == "__cxa_throw" || name.find("__throw_") != name.npos) {
    return "may throw an exception, which must stop the elements after it";
  }
  if (name.starts_with("operator new") || name.starts_with("operator delete"))
    return "allocates or frees memory";
  return "calls `" + name + "`, whose effects are unknown";
}

bool ignores_rounding(const llvm::Module& kernel) {
  const auto is_floating = [](const llvm::Value* value) { return value->getType()->isFPOrFPVectorTy(); };
  bool computes = false;
  for (const llvm::Function& function : kernel) {
    for (const llvm::Instruction& each : llvm::instructions(function)) {
      if (llvm::isa<llvm::FPMathOperator>(each) && each.isFast()) return true;
      if (llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::PHINode, llvm::SelectInst, llvm::BitCastInst>(
              each) ||
          marked_slot(each) != absent)
        continue;
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&each);
      computes = computes || is_floating(&each) || llvm::any_of(each.operand_values(), is_floating) ||
                 (call != nullptr && may_be_replaced(*call) && !uses_only_locale(*call));
    }
  }
  return !computes;
}

bool drop_effects(llvm::Function& function) {
  bool has_dropped = false;
  for (llvm::BasicBlock& block : function) {
    const auto effect = llvm::find_if(block, [](llvm::Instruction& instruction) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      return call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) && marked_slot(*call) == absent &&
             effect_of(*call);
    });
    if (effect == block.end()) continue;
    llvm::changeToUnreachable(&*effect);
    has_dropped = true;
  }
  return has_dropped;
}

}  // namespace lambdajit
