// Makes the summary of a kernel's bitcode.
#pragma once

#include <llvm/IR/Module.h>

#include "runtime/compile/analysis/cells.hpp"
#include "runtime/compile/analysis/journal.hpp"
#include "runtime/compile/analysis/operators.hpp"
#include "runtime/model/summary.hpp"

namespace lambdajit {

// A pointer operand of an instruction that accesses memory other than the step's own.
struct PointerUse {
  llvm::Use* use;
  llvm::SmallVector<std::pair<llvm::Value*, std::uint32_t>, 1> bases;  // Each origin, and its base.
  std::uint32_t access = absent;                                       // That of the last origin.
  std::uint32_t own_part = absent;  // As `OwnMemory::part_of`, of all origins.
  bool may_be_private = false;
  bool is_table = false;
  bool writes = false;
};

struct Cell {
  CellOp op;
  llvm::IntegerType* type;  // Of its bits.
  std::uint32_t access;
  llvm::SmallVector<llvm::Instruction*> instructions;
};

// The summary, and where its parts are in the IR. The same bitcode always gives the same numbering.
struct Analysis {
  Summary summary;
  std::vector<PointerUse> pointers;
  std::vector<Cell> cells;
  JournalCode journal;
  KeyComparison key;
  llvm::Instruction* operation = nullptr;  // All that `combine` does, if that is one instruction.
};

// Replaces the loads of the `stable` slots by markers. Unless that is all of them, the summary says nothing
// sure about this code, so no pointers or cells are given.
Analysis analyse(llvm::Module& kernel, Stable stable);

// The slot that a marker call stands for, or `absent`.
std::uint32_t marked_slot(const llvm::Value& value);

llvm::SmallVector<llvm::Function*, 3> element_functions(llvm::Module& kernel);
// In the order of the descriptor's address table.
llvm::SmallVector<llvm::StringRef> address_names(const llvm::Module& kernel);

}  // namespace lambdajit
