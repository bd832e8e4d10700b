// Finds whether a map's step can keep a journal (see model/journal.hpp), and what it would note.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include "runtime/compile/analysis/appends.hpp"

namespace lambdajit {

struct Analysis;

// Where the parts of the summary's journal are in the IR.
struct JournalCode {
  struct Write {
    llvm::Instruction* instruction;
    llvm::Use* operand = nullptr;      // What an update applies.
    llvm::BranchInst* test = nullptr;  // Before a conditional one.
    std::optional<Append> append;
  };

  llvm::SmallSetVector<llvm::BasicBlock*, 16> live;  // From these a step can end without an effect.
  std::vector<Write> writes;
  std::vector<llvm::Use*> reads;
};

void find_journal(llvm::Function& step, Expressions& expressions, NodePool& nodes, Analysis& analysis);

}  // namespace lambdajit
