// Finds a kernel's slots and lifts them out of its code.
//
// The compiler had to assume that a store might change a captured value, so it loads `nx` again after each
// `out[...] = ...`, and no loop has a trip count. Each load of a slot is replaced by one marker call at the
// top of the function. What is then proven holds if the slots stay unchanged, which each call checks.
#pragma once

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/expressions.hpp"

namespace lambdajit {

// The offset of `text` in the summary's texts. Equal texts share one.
std::uint32_t add_text(Summary& summary, llvm::StringRef text);

// The user's name for the location that a load or store accesses, or empty.
llvm::StringRef label_of(const llvm::Value& access);

class SlotTable {
 public:
  SlotTable(Summary& summary, Vocabulary& vocabulary) : summary_(summary), vocabulary_(vocabulary) {}

  // Returns whether it lifted any. All get their numbers, whether `stable` lets them be lifted or not.
  bool lift(llvm::Function& function, Stable stable);
  // Once all are lifted: finds which are used, and which are worth making constants of.
  void judge(llvm::Function& function, Expressions& expressions);

  // Of the slot that is `node`; empty or `absent` if it is none.
  std::string name_of(NodeId node) const;
  NodeId storage_end(NodeId node);
  bool is_range(NodeId node) const;

  // Finds the end pointers, so that the length of a range can be a constant while its place is not.
  void relate_pointers();

 private:
  std::uint32_t slot_of(NodeId node, llvm::StringRef name);
  llvm::Value* marker(llvm::Function& function, std::uint32_t slot, llvm::Type* type);

  Summary& summary_;
  Vocabulary& vocabulary_;
  NodePool& nodes_ = vocabulary_.nodes;
  llvm::DenseMap<NodeId, std::uint32_t> slots_;
  llvm::DenseMap<std::pair<std::uint32_t, llvm::Type*>, llvm::Function*> markers_;
  llvm::DenseSet<NodeId> vector_begins_;
};

}  // namespace lambdajit
