// A loop whose iterations the threads of a team can share, taken apart as teams.cpp needs it.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include "runtime/model/cuda/shape.hpp"

namespace lambdajit::cuda {

// What the proof says of the pointers that a translated step finds in its slots.
struct Bases {
  WordMap words;
  std::uint64_t isolated;
};

bool writes_memory(const llvm::Instruction& instruction);

struct SharedLoop {
  // The loop must be in LCSSA form. It needs one block, a trip count that is known to be long, and iterations
  // that do not meet in memory.
  static std::optional<SharedLoop> of(const llvm::Loop& loop, llvm::ScalarEvolution& evolution,
                                      const Bases& bases);

  llvm::BasicBlock* before;
  llvm::BasicBlock* after;
  const llvm::SCEV* back_edges;
  llvm::SmallVector<std::pair<llvm::PHINode*, llvm::ConstantInt*>> counters;  // With their strides.
  llvm::SmallVector<llvm::PHINode*> carried;
  llvm::SmallVector<const llvm::Instruction*> apart;  // These depend on no carried value...
  llvm::SmallVector<const llvm::Instruction*> chain;  // ...and these do.
  llvm::SmallSetVector<const llvm::Value*, 4>
      passed;  // From the first kind to the second, or out of the loop.
  bool stores = false;
  bool walks_rows = false;     // An access moves little with the loop, and far with the step...
  bool walks_columns = false;  // ...or far with the loop.
};

}  // namespace lambdajit::cuda
