// The vector code of one group of lanes while it is written: what stands for each scalar value, and which
// lanes are live. The widen_*.cpp files each add one kind of instruction.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "runtime/compile/vectorise/form.hpp"

namespace lambdajit::vectorise {

// One for each vector in flight. A struct of numbers becomes a struct of vectors.
using Vectors = llvm::SmallVector<llvm::Value*, 4>;

// Dead lanes may hold poison, except in a mask.
struct Widened {
  llvm::Value* base = nullptr;   // Unless the value is varying: what lane 0 would have, live or not.
  llvm::Value* holds = nullptr;  // If its shape is a guess: whether that is right for this group.
  Vectors vectors;               // Unless it is uniform.
};

class Group {
 public:
  Group(llvm::Function& program, const Uniformity& uniformity, const VectorUnit& target, Width width);

  Shape shape_of(const llvm::Value* value) const { return uniformity.shape_of(value); }
  Widened& operator[](const llvm::Value* value) { return values_[value]; }
  llvm::Value* base_of(llvm::Value* value) const;
  llvm::Value* holds_for(const llvm::Value* value);
  llvm::Value* vector_of(llvm::Value* value, unsigned k);

  // Calls `make(k)` for each vector.
  template <class Make>
  Vectors each(Make make) const {
    Vectors vectors;
    for (unsigned k = 0; k < width.vectors; ++k) vectors.push_back(make(k));
    return vectors;
  }

  llvm::Type* widened(llvm::Type* type) const;
  // The lanes' numbers in vector `k`, times `stride`.
  llvm::Constant* steps(llvm::Type* integer, unsigned k, std::int64_t stride) const;
  llvm::Value* member(llvm::Value* composite, unsigned index);
  llvm::Value* blend(llvm::Value* mask, llvm::Value* chosen, llvm::Value* other);
  llvm::Value* any(const Vectors& mask);
  llvm::Value* all(const Vectors& mask);
  Vectors every_lane() const;

  llvm::AllocaInst* variable(llvm::Type* type);
  llvm::BasicBlock* block(const llvm::Twine& name);
  // Branches on a condition, and merges what the two ways give.
  Vectors either(llvm::Value* condition, llvm::function_ref<Vectors()> likely,
                 llvm::function_ref<Vectors()> otherwise);

  const Uniformity& uniformity;
  const VectorUnit& target;
  const Width width;
  llvm::IRBuilder<> builder;
  Vectors live;

 private:
  llvm::Function& program_;
  llvm::BasicBlock* entry_;
  llvm::DenseMap<const llvm::Value*, Widened> values_;
};

// Each gives the vectors of the result, if there is one.
Vectors widen_arithmetic(Group& group, llvm::Instruction& instruction);
Vectors widen_division(Group& group, llvm::Instruction& division);
Vectors widen_access(Group& group, llvm::Instruction& access, Form form);
Vectors widen_maths_call(Group& group, llvm::CallInst& call);
Vectors run_by_lane(Group& group, llvm::Instruction& instruction);

// Fills in `base` and `holds`.
void compute_base(Group& group, llvm::Instruction& instruction);
// The same for a load, from its vectors.
void find_loaded_base(Group& group, llvm::Instruction& load);

}  // namespace lambdajit::vectorise
