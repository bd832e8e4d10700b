// How far an address lies from a word that is the same in every step. Vectors hold twice as many lanes of 32
// bits as of 64, and AVX2 cannot even compare the latter unsigned, so this works on the index where it can.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>

namespace lambdajit {

class Distance {
 public:
  Distance(llvm::IRBuilder<>& builder, llvm::Value* pointer, llvm::Value* from);

  // In bytes, modulo the type's range.
  llvm::Value* as(llvm::IntegerType* type) const;
  // True if it is negative, or at least `size`; and also for the greatest index that 32 bits can hold.
  llvm::Value* is_beyond(llvm::Value* size) const;

 private:
  llvm::IRBuilder<>& builder_;
  llvm::Value* start_;  // Then come the terms.
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> terms_;
};

}  // namespace lambdajit
