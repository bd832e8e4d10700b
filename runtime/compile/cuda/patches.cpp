// Tiles a nest in registers. For a product of matrices, a step
//
//   for k: sum += a[row * n + k] * b[k * n + column]
//
// loads two values for each multiplication. A patch of 8 x 4 steps runs their loops as one, and has each
// instruction once for each row, column or step that it depends on: 12 loads for 32 multiplications. Each sum
// keeps its order. All the steps of a patch must take the same branches.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "runtime/compile/cuda/nests.hpp"
#include "runtime/compile/nest/flat_index.hpp"
#include "runtime/compile/nest/jam.hpp"
#include "runtime/compile/pass_runner.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cuda {
namespace {

using nest::Jam;

// A warp lies along a row.
constexpr std::uint32_t fewest_columns = 32;
constexpr unsigned widest_patch = 4, deepest_patch = 8;
// Of the values that a patch carries round its loops.
constexpr std::uint64_t most_carried_bytes = 256;
constexpr std::uint64_t most_instructions = 4000;

enum PatchParameter : unsigned { row_parameter = 1, column_parameter, patch_slots_parameter };

// A copy of the step that takes its row and its column.
llvm::Function* with_coordinates(llvm::Function& step, std::uint32_t columns) {
  llvm::IRBuilder<> builder(step.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  auto* type = llvm::FunctionType::get(builder.getVoidTy(),
                                       {pointer, builder.getInt32Ty(), builder.getInt32Ty(), pointer}, false);
  auto* patch = llvm::Function::Create(type, step.getLinkage(), "lambdajit.patch", step.getParent());
  llvm::Argument index(builder.getInt64Ty());
  nest::copy_step(step, *patch, patch->getArg(arguments_parameter), &index,
                  patch->getArg(patch_slots_parameter));
  builder.SetInsertPoint(patch->front().begin());
  nest::split_index(builder, &index, columns, patch->getArg(row_parameter), patch->getArg(column_parameter));
  return patch;
}

bool shares_loads(const llvm::Function& patch, const Jam& jam, const llvm::LoopInfo& loops) {
  return llvm::any_of(llvm::instructions(patch), [&](const llvm::Instruction& load) {
    return llvm::isa<llvm::LoadInst>(load) && loops.getLoopFor(load.getParent()) != nullptr &&
           llvm::is_contained({Jam::by_row, Jam::by_column}, jam.variation_of(&load));
  });
}

bool fits(const llvm::Function& patch, const Jam& jam, unsigned rows, unsigned columns) {
  std::uint64_t instructions = 0;
  std::uint64_t carried = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(patch)) {
    const unsigned varies = jam.variation_of(&instruction);
    const unsigned copies =
        ((varies & Jam::by_row) != 0 ? rows : 1) * ((varies & Jam::by_column) != 0 ? columns : 1);
    instructions += copies;
    if (llvm::isa<llvm::PHINode>(instruction) && !instruction.getType()->isPointerTy() && varies != 0)
      carried += copies * patch.getDataLayout().getTypeStoreSize(instruction.getType());
  }
  return instructions <= most_instructions && carried <= most_carried_bytes;
}

}  // namespace

void add_patch_function(llvm::Module& kernel, llvm::TargetMachine& machine, Shape& shape) {
  llvm::Function& step = *kernel.getFunction(format::step);
  const std::uint32_t columns = nest::columns_of(step, step.getArg(step_parameter), fewest_columns);
  if (columns == 0 || shape.count_size != 4) return;
  llvm::Function& patch = *with_coordinates(step, columns);
  run_passes(patch, machine, "early-cse,instcombine<no-verify-fixpoint>,adce");

  const llvm::DominatorTree dominators(patch);
  const llvm::LoopInfo loops(dominators);
  Jam jam(*patch.getArg(row_parameter), *patch.getArg(column_parameter));
  unsigned width = std::gcd<std::uint64_t>(columns, widest_patch);
  unsigned depth = deepest_patch;
  while (depth > 1 && !fits(patch, jam, depth, width)) (width < depth ? depth : width) /= 2;
  if (depth == 1 || !jam.has_common_branches() || !shares_loads(patch, jam, loops))
    return patch.eraseFromParent();

  jam.run(depth, width);
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    // So that the loads along the loop merge too.
    if (loop->isInnermost()) llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", widest_patch);
  }
  shape.patch = {.rank = 2, .width = width, .depth = depth, .columns = columns};
}

}  // namespace lambdajit::cuda
