// Runs several rows and columns of a nest as one: their loops become one loop, and each instruction is there
// once for each row, column or point that it depends on. Each sum keeps its order.
#pragma once

#include <llvm/IR/Function.h>

namespace lambdajit::nest {

class Jam {
 public:
  static constexpr unsigned by_row = 1, by_column = 2;

  // Calls of the function for different rows or columns must be independent.
  Jam(llvm::Argument& row, llvm::Argument& column);

  unsigned variation_of(const llvm::Value* value) const { return varies_.lookup(value); }
  // `run` needs this.
  bool has_common_branches() const;
  // The function then covers this many rows and columns, from those that it is given.
  void run(unsigned rows, unsigned columns);

 private:
  void spread(const llvm::Value* source, unsigned axis);
  llvm::Value*& copy_of(const llvm::Value* value, unsigned row, unsigned column);

  llvm::Function& function_;
  llvm::Argument &row_, &column_;
  llvm::DenseMap<const llvm::Value*, unsigned> varies_;
  llvm::DenseMap<std::tuple<const llvm::Value*, unsigned, unsigned>, llvm::Value*> copies_;
};

// Whether steps could be interleaved or repeated unnoticed: none has memory of its own, or meets another.
bool is_plain_step(const llvm::Function& step);

}  // namespace lambdajit::nest
