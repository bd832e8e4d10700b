// Knowing more changes bits: LLVM turns pow(v, 2.0) into a product, folds `llvm.fmuladd` as fused, and
// fuses it on a better processor. So each such operation is pinned to what the program itself does.
//
//   llvm.fmuladd             llvm.fma if the program's target fuses, else an opaque marker
//   llvm.pow, pow, sinf...   a `nobuiltin` call of the program's own function, known to be pure
//   sqrt                     llvm.sqrt, which rounds exactly, and the function only where that sets errno
//   llvm.maxnum, minnum      a select, which takes the same one of two zeros as the program's instructions
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "runtime/compile/prepare/prepare.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

// The names for double. `lgamma` is missing because it writes `signgam`.
bool is_inexact_function(llvm::StringRef name) {
  static const llvm::StringSet<> names = {
      "acos",      "acosh",  "asin",      "asinh",  "atan",  "atan2", "atanh", "cbrt", "cos",    "cosh",
      "erf",       "erfc",   "exp",       "exp10",  "exp2",  "expm1", "fdim",  "fmod", "hypot",  "ilogb",
      "ldexp",     "llrint", "llround",   "log",    "log10", "log1p", "log2",  "logb", "lrint",  "lround",
      "nextafter", "pow",    "remainder", "scalbn", "sin",   "sinh",  "tan",   "tanh", "tgamma", "sqrt",
      "cabs",      "carg",   "cexp",      "clog",   "cpow",  "csqrt", "csin",  "ccos", "ctan"};
  return names.contains(name);
}

llvm::SmallVector<llvm::CallInst*> calls_of(llvm::Function& function) {
  llvm::SmallVector<llvm::CallInst*> calls;
  for (llvm::User* user : function.users()) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call != nullptr && call->getCalledFunction() == &function) calls.push_back(call);
  }
  return calls;
}

void make_pure(llvm::Function& function) {
  function.setMemoryEffects(llvm::MemoryEffects::none());
  function.setDoesNotThrow();
  function.setWillReturn();
  function.addFnAttr(llvm::Attribute::NoSync);
  function.addFnAttr(llvm::Attribute::NoBuiltin);
}

llvm::Function* declare(const llvm::CallInst& like, const llvm::Twine& name) {
  llvm::Module& kernel = *like.getCalledFunction()->getParent();
  return llvm::cast<llvm::Function>(
      kernel.getOrInsertFunction(name.str(), like.getFunctionType()).getCallee());
}

void redirect(llvm::CallInst& call, llvm::Function* callee) {
  call.setCalledFunction(callee);
  call.setAttributes(call.getAttributes().removeFnAttributes(call.getContext()));
}

bool fuses(const llvm::Function& caller, const llvm::Type& type) {
  if (!type.getScalarType()->isFloatTy() && !type.getScalarType()->isDoubleTy()) return false;
  return !caller.getParent()->getTargetTriple().isX86() ||
         caller.getFnAttribute("target-features").getValueAsString().contains("+fma");
}

void freeze_multiply_add(llvm::Function& intrinsic) {
  for (llvm::CallInst* call : calls_of(intrinsic)) {
    if (fuses(*call->getFunction(), *call->getType())) {
      redirect(*call, llvm::Intrinsic::getOrInsertDeclaration(intrinsic.getParent(), llvm::Intrinsic::fma,
                                                              {call->getType()}));
      continue;
    }
    llvm::Function* marker = declare(*call, format::multiply_add + intrinsic.getName().rsplit('.').second);
    make_pure(*marker);
    marker->addFnAttr(llvm::Attribute::Speculatable);
    redirect(*call, marker);
  }
}

// Where the operands tie, Clang's x86 code gives the second if that is a constant, and otherwise the first.
void freeze_extreme(llvm::Function& intrinsic) {
  const llvm::Type* type = intrinsic.getReturnType()->getScalarType();
  if (!type->isFloatTy() && !type->isDoubleTy()) return;
  const auto wins = intrinsic.getIntrinsicID() == llvm::Intrinsic::maxnum ? llvm::CmpInst::FCMP_OGT
                                                                          : llvm::CmpInst::FCMP_OLT;
  for (llvm::CallInst* call : calls_of(intrinsic)) {
    if (call->hasNoSignedZeros()) continue;
    llvm::IRBuilder<> builder(call);
    llvm::Value* a = call->getArgOperand(0);
    llvm::Value* b = call->getArgOperand(1);
    const auto choose = [&](llvm::Value* x, llvm::Value* on_a_tie) {
      return builder.CreateSelect(builder.CreateFCmp(wins, x, on_a_tie), x, on_a_tie);
    };
    call->replaceAllUsesWith(llvm::PatternMatch::match(b, llvm::PatternMatch::m_NonNaN())
                                 ? choose(a, b)
                                 : builder.CreateSelect(builder.CreateFCmpUNO(a, a), b, choose(b, a)));
    call->eraseFromParent();
  }
}

// Those intrinsics that the code generator would turn into a call of the same name.
void lower_to_library(llvm::Function& intrinsic) {
  const llvm::StringRef name = llvm::Intrinsic::getBaseName(intrinsic.getIntrinsicID()).drop_front(5);
  const llvm::Type* type = intrinsic.getReturnType();
  if (name == "sqrt" || !is_inexact_function(name)) return;
  if (!type->isFloatTy() && !type->isDoubleTy() && !type->isX86_FP80Ty()) return;
  const char* suffix = type->isFloatTy() ? "f" : type->isDoubleTy() ? "" : "l";
  for (llvm::CallInst* call : calls_of(intrinsic)) {
    llvm::Function* function = declare(*call, name + suffix);
    if (function->isDeclaration()) redirect(*call, function);
  }
}

// Clang calls the function, and not the intrinsic, only if the program's flags keep `errno`.
void call_only_for_errors(llvm::CallInst& root) {
  llvm::IRBuilder<> builder(&root);
  llvm::Value* operand = root.getArgOperand(0);
  llvm::Value* quick = builder.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, operand);
  llvm::BasicBlock* before = root.getParent();
  llvm::Instruction* rare = llvm::SplitBlockAndInsertIfThen(
      builder.CreateFCmpOLT(operand, llvm::ConstantFP::getZero(root.getType())), &root, false,
      llvm::MDBuilder(root.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(&root);
  llvm::PHINode* result = builder.CreatePHI(root.getType(), 2);
  root.replaceAllUsesWith(result);
  root.moveBefore(rare->getIterator());
  result->addIncoming(quick, before);
  result->addIncoming(&root, rare->getParent());
}

bool is_root(const llvm::Function& function) {
  return llvm::is_contained({"sqrt", "sqrtf", "sqrtl"}, function.getName());
}

// Roots alone set only one value, in whatever order.
bool sets_several_values(const llvm::Function& function) {
  return is_maths_library_function(function) && !is_root(function) && !function.use_empty() &&
         !function.onlyReadsMemory() && !function.getName().starts_with("__");
}

void freeze_library_function(llvm::Function& function, bool keeps_order) {
  keeps_order = keeps_order && !function.onlyReadsMemory();
  make_pure(function);
  if (keeps_order) {
    function.setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly(llvm::ModRefInfo::Mod));
    function.addFnAttr(format::orders_errno);
  }
  function.addFnAttr(format::maths);
  for (llvm::CallInst* call : calls_of(function)) {
    redirect(*call, &function);
    if (is_root(function)) call_only_for_errors(*call);
  }
}

}  // namespace

bool is_maths_library_function(const llvm::Function& function) {
  const llvm::StringRef name = function.getName();
  const bool takes_pointer =
      llvm::any_of(function.args(), [](auto& a) { return a.getType()->isPointerTy(); });
  if (!function.isDeclaration() || takes_pointer || function.arg_empty()) return false;
  if (!function.getArg(0)->getType()->isFPOrFPVectorTy()) return false;
  if (llvm::is_contained({"__mulsc3", "__muldc3", "__divsc3", "__divdc3"}, name)) return true;
  return is_inexact_function(name) ||
         ((name.ends_with("f") || name.ends_with("l")) && is_inexact_function(name.drop_back()));
}

void freeze_maths(llvm::Module& kernel, bool orders_errno) {
  const bool keeps_order = orders_errno && llvm::any_of(kernel, sets_several_values);
  for (llvm::Function& function : kernel) {
    if (function.getIntrinsicID() == llvm::Intrinsic::fmuladd) {
      freeze_multiply_add(function);
    } else if (llvm::is_contained({llvm::Intrinsic::maxnum, llvm::Intrinsic::minnum},
                                  function.getIntrinsicID())) {
      freeze_extreme(function);
    } else if (function.getIntrinsicID() != llvm::Intrinsic::not_intrinsic) {
      lower_to_library(function);
    }
  }
  for (llvm::Function& function : kernel) {
    if (is_maths_library_function(function)) freeze_library_function(function, keeps_order);
  }
}

}  // namespace lambdajit
