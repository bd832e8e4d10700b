// A trap on the GPU would destroy the context, which the user may share. So a thread that cannot go on leaves
// a note and returns, and the host acts on it before it commits anything.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compile/analysis/effects.hpp"
#include "runtime/compile/cuda/lower.hpp"
#include "runtime/model/cuda/launch.hpp"

namespace lambdajit::cuda {
namespace {

// Complex products call these only to recover an infinity from a NaN.
bool is_rare_path(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  return callee != nullptr && llvm::is_contained({"__mulsc3", "__muldc3"}, callee->getName());
}

bool needs_host(const llvm::CallBase& call) {
  if (llvm::isa<llvm::MemIntrinsic>(call) || marked_slot(call) != absent) return false;
  // A call goes to the GPU only if it is proven to reach no effect.
  return aborts(call) || is_rare_path(call) || effect_of(call).has_value();
}

llvm::Value* callee_word(llvm::CallBase& call, const WordMap& words) {
  llvm::IRBuilder<> builder(&call);
  if (!aborts(call)) return builder.getInt64(Stop::needs_host);
  const auto names = address_names(*call.getModule());
  const auto* entry = llvm::find(names, call.getCalledFunction()->getName());
  if (entry == names.end() || call.arg_size() > std::size(Stop{}.arguments))
    return builder.getInt64(Stop::trap);
  return load_slot(*call.getFunction(), words.addresses + (entry - names.begin()), builder.getInt64Ty());
}

void stop_at(llvm::CallBase& call, const WordMap& words) {
  llvm::Value* callee = callee_word(call, words);
  llvm::SmallVector<llvm::Value*> arguments;
  if (!llvm::isa<llvm::Constant>(callee)) llvm::append_range(arguments, call.args());
  llvm::BasicBlock* block = call.getParent();
  llvm::changeToUnreachable(&call);
  llvm::IRBuilder<> builder(block);
  block->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(builder.CreateRetVoid());

  constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
  llvm::Value* stopped = load_slot(*block->getParent(), words.stopped, builder.getPtrTy(1));
  llvm::Value* stop = load_slot(*block->getParent(), words.stop, builder.getPtrTy(1));
  llvm::Value* claim =
      builder.CreateAtomicCmpXchg(stopped, builder.getInt64(0), builder.getInt64(1), {}, relaxed, relaxed);
  builder.SetInsertPoint(
      llvm::SplitBlockAndInsertIfThen(builder.CreateExtractValue(claim, 1), builder.GetInsertPoint(), false));
  builder.CreateStore(callee, stop);
  for (const auto [k, argument] : llvm::enumerate(arguments)) {
    builder.CreateStore(argument, builder.CreateConstGEP1_64(builder.getInt64Ty(), stop, 1 + k));
  }
}

}  // namespace

void lower_host_calls(llvm::Module& kernel, const Summary& summary) {
  const WordMap words(summary);
  for (llvm::Function* function : element_functions(kernel)) {
    llvm::SmallVector<llvm::WeakVH> calls;
    for (llvm::Instruction& instruction : llvm::instructions(*function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && needs_host(*call)) calls.emplace_back(call);
    }
    for (llvm::Value* call : calls) {
      if (auto* remaining = llvm::dyn_cast_or_null<llvm::CallBase>(call)) stop_at(*remaining, words);
    }
    llvm::removeUnreachableBlocks(*function);
  }
}

}  // namespace lambdajit::cuda
