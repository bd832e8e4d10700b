// Makes a function's loops readable, well before the optimiser unrolls, copies or merges them.
#pragma once

#include <llvm/IR/PassManager.h>
#include <llvm/IR/ValueHandle.h>

#include "../source_facts.hpp"
#include "source_loops.hpp"

namespace lambdajit::plugin {

// What the source says of the values that are left afterwards.
class Variables {
 public:
  // Before `normalise`.
  Variables(llvm::Function& function, const SourceLoops& source, const clang::FunctionDecl& declaration);

  // If a variable has this value, or this address.
  std::optional<Member> describe(const llvm::Value* value) const;
  // Of a variable that has this value.
  std::optional<Place> place_holding(const llvm::Value* value) const;

 private:
  struct Entry {
    llvm::WeakTrackingVH value;
    Place variable;
    bool is_address;
  };
  std::vector<Entry> entries_;
};

// Inlines iterators and other small callees, and turns locals into values. Leaves the loops simplified, not
// rotated, and in LCSSA form.
void normalise(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

// Says whether code has an effect that no proof can get around, without looking at any path.
class Opacity {
 public:
  // Null, or what it does, as in "calls `puts`".
  std::optional<std::string> of(llvm::BasicBlock& block);

 private:
  llvm::DenseMap<const llvm::Function*, std::optional<std::string>> functions_;
};

// The few blocks from here to a throw or an abort, if that is where it leads.
llvm::SmallVector<llvm::BasicBlock*> dead_end_from(llvm::BasicBlock& block);

}  // namespace lambdajit::plugin
