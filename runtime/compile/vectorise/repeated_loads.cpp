#include "runtime/compile/vectorise/repeated_loads.hpp"

#include <llvm/IR/Constants.h>

namespace lambdajit::vectorise {
namespace {

constexpr const char* depth_mark = "lambdajit.repeated";

bool is_repeated(const llvm::LoadInst& load, const llvm::Loop& loop, llvm::AAResults& aliases) {
  llvm::APInt offset(64, 0);
  if (!loop.isLoopInvariant(
          load.getPointerOperand()->stripAndAccumulateConstantOffsets(load.getDataLayout(), offset, true)))
    return false;
  const llvm::MemoryLocation place = llvm::MemoryLocation::get(&load);
  return llvm::none_of(loop.blocks(), [&](const llvm::BasicBlock* block) {
    return llvm::any_of(*block, [&](const llvm::Instruction& other) {
      return other.mayWriteToMemory() && llvm::isModSet(aliases.getModRefInfo(&other, place));
    });
  });
}

}  // namespace

void mark_repeated_loads(const Nesting& nesting, const Uniformity& uniformity, llvm::AAResults& aliases) {
  for (const Node* node : nesting.in_order()) {
    if (node->loop != nullptr) continue;
    for (llvm::Instruction& instruction : *node->block) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      const Form form = load != nullptr ? form_of(*load, uniformity, {}) : Form::scalar;
      if (form != Form::interleaved && form != Form::scattered) continue;
      for (const llvm::Loop* loop = nesting.loops().getLoopFor(node->block);
           loop != nullptr && is_repeated(*load, *loop, aliases); loop = loop->getParentLoop()) {
        llvm::LLVMContext& context = load->getContext();
        llvm::Constant* depth = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), loop->getLoopDepth());
        load->setMetadata(depth_mark, llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(depth)));
      }
    }
  }
}

const llvm::Loop* loop_that_repeats(const llvm::Instruction& load, const llvm::LoopInfo& loops) {
  const llvm::MDNode* mark = llvm::isa<llvm::LoadInst>(load) ? load.getMetadata(depth_mark) : nullptr;
  if (mark == nullptr) return nullptr;
  const std::uint64_t depth = llvm::mdconst::extract<llvm::ConstantInt>(mark->getOperand(0))->getZExtValue();
  const llvm::Loop* loop = loops.getLoopFor(load.getParent());
  while (loop->getLoopDepth() > depth) loop = loop->getParentLoop();
  return loop;
}

}  // namespace lambdajit::vectorise
