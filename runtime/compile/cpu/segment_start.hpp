// Writes the code that runs once per segment: it computes a step's even values at the segment's first step,
// and how many more steps they stay even for.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "runtime/compile/cpu/piecewise.hpp"

namespace lambdajit::cpu {

class SegmentStart {
 public:
  // `function` has the parameters of an element function. Its step is the segment's first.
  SegmentStart(llvm::IRBuilder<>& builder, llvm::Function& function);

  // The steps of a segment may be counted by an `int`, and so may be added to one with no more checks.
  static constexpr std::int64_t most_further_steps = (1 << 30) - 1;

  // Also ends the segment before the value wraps around as a signed number.
  llvm::Value* value_of(llvm::Instruction& cut, const Piecewise& piecewise);
  llvm::Value* further_steps() const { return further_steps_; }

 private:
  llvm::Value* copy(llvm::Value* original);
  llvm::Value* copy_division(llvm::Instruction& original);
  void keep_even(llvm::Instruction& original);
  void keep_in_row(llvm::Instruction& original, const Division& division);
  void keep_outcome(llvm::CmpInst::Predicate predicate, llvm::Value* a, llvm::Value* b);
  void keep_from_wrapping(llvm::Value* original, bool is_signed);
  void keep_within(llvm::Value* value, std::int64_t stride, llvm::Value* low, llvm::Value* high);
  void limit(llvm::Value* steps);

  llvm::IRBuilder<>& builder_;
  llvm::Function& function_;
  const Piecewise* piecewise_ = nullptr;
  llvm::DenseMap<llvm::Value*, llvm::Value*> copies_;
  llvm::Value* further_steps_;
};

}  // namespace lambdajit::cpu
