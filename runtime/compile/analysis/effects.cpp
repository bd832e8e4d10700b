#include "runtime/compile/analysis/effects.hpp"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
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
  static constexpr llvm::StringLiteral names[] = {
      "printf", "fprintf", "__printf_chk", "__fprintf_chk", "puts",    "fputs",  "putchar",
      "putc",   "fputc",   "fwrite",       "fflush",        "malloc",  "calloc", "realloc",
      "free",   "_Znwm",   "_Znam",        "_ZdlPv",        "_ZdlPvm", "_ZdaPv", "_ZdaPvm"};
  const llvm::Function* callee = call.getCalledFunction();
  return callee != nullptr && llvm::is_contained(names, callee->getName());
}

// Like the compiler, this takes a function by its name unless the flags forbid that.
std::optional<Reader> only_reads(const llvm::CallBase& call) {
  struct Row {
    llvm::StringLiteral name;
    unsigned parameters, pointers;
    int limit;
  };
  static constexpr Row rows[] = {
      {"memcmp", 3, 2, 2},  {"bcmp", 3, 2, 2},    {"memchr", 3, 1, 2},
      {"strncmp", 3, 2, 2}, {"strnlen", 2, 1, 1}, {"strlen", 1, 1, -1},
      {"strcmp", 2, 2, -1}, {"strchr", 2, 1, -1}, {"_ZSt11_Hash_bytesPKvmm", 3, 1, 1}};
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || call.isNoBuiltin() ||
      callee->hasFnAttribute(format::preemptible))
    return std::nullopt;
  const Row* row = std::ranges::find(rows, callee->getName(), &Row::name);
  if (row == std::end(rows) || call.arg_size() != row->parameters) return std::nullopt;
  const Reader reader{row->pointers, row->limit >= 0 ? call.getArgOperand(row->limit) : nullptr};
  const bool fits = call.getArgOperand(0)->getType()->isPointerTy() &&
                    call.getArgOperand(row->pointers - 1)->getType()->isPointerTy() &&
                    (reader.bytes == nullptr || reader.bytes->getType()->isIntegerTy(64));
  return fits ? std::optional(reader) : std::nullopt;
}

bool uses_only_locale(const llvm::CallBase& call) {
  static constexpr llvm::StringLiteral names[] = {"tolower", "toupper", "isalnum", "isalpha", "isblank",
                                                  "iscntrl", "isdigit", "isgraph", "islower", "isprint",
                                                  "ispunct", "isspace", "isupper", "isxdigit"};
  const llvm::Function* callee = call.getCalledFunction();
  return callee != nullptr && callee->isDeclaration() && llvm::is_contained(names, callee->getName()) &&
         call.arg_size() == 1 && call.getArgOperand(0)->getType()->isIntegerTy(32);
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
