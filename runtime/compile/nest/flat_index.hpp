// An index that its function takes apart with `/` and `%` by constants, such as a row and a column in one.
// It must fit 31 bits.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace lambdajit::nest {

// The least constant from `fewest` up that `index` is divided by. Zero if there is none.
std::uint32_t columns_of(const llvm::Function& function, const llvm::Value* index, std::uint32_t fewest);

// Replaces `index` by `row * columns + column`, so that no division is left that depends on the column. The
// two coordinates have 32 bits, and the builder is at the start of the function.
void split_index(llvm::IRBuilder<>& builder, llvm::Value* index, std::uint32_t columns, llvm::Value* row,
                 llvm::Value* column);

// Gives `copy` the body of the element function, with `index` as its step and neither a total nor a part.
void copy_step(const llvm::Function& step, llvm::Function& copy, llvm::Value* arguments, llvm::Value* index,
               llvm::Value* slots);

}  // namespace lambdajit::nest
