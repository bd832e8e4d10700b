// Recognises `push_back` and `emplace_back` on a vector that all steps share, as they look once inlined:
//
//   if (v.end != v.capacity) { *v.end = value; ++v.end; } else { grow, with `operator new` }
#pragma once

#include <llvm/IR/Instructions.h>

#include "runtime/compile/analysis/expressions.hpp"

namespace lambdajit {

struct Append {
  llvm::BranchInst* test;
  llvm::BasicBlock* with_room;
  llvm::StoreInst* advance;  // Of the end.
  NodeId end;                // Its address.
  std::uint32_t size;
  llvm::SmallVector<llvm::LoadInst*, 3> loads;                      // Of the end and the capacity.
  llvm::SmallVector<std::pair<llvm::Use*, std::int64_t>, 2> parts;  // Of the new element, with their offsets.
};

std::optional<Append> append_at(llvm::BasicBlock& block, Expressions& expressions, NodePool& nodes);

// Whether those blocks use what the append has loaded for nothing else.
bool is_blind(const Append& append, llvm::function_ref<bool(llvm::BasicBlock*)> counts);

}  // namespace lambdajit
