#include "runtime/compile/nest/jam.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace lambdajit::nest {

Jam::Jam(llvm::Argument& row, llvm::Argument& column)
    : function_(*row.getParent()), row_(row), column_(column) {
  spread(&row, by_row);
  spread(&column, by_column);
}

bool Jam::has_common_branches() const {
  return llvm::none_of(
      function_, [&](const llvm::BasicBlock& block) { return varies_.contains(block.getTerminator()); });
}

void Jam::run(unsigned rows, unsigned columns) {
  llvm::SmallVector<llvm::Instruction*> originals;
  for (llvm::Instruction& instruction : llvm::instructions(function_)) {
    if (varies_.contains(&instruction)) originals.push_back(&instruction);
  }
  llvm::IRBuilder<> builder(&function_.front().front());
  for (const auto [parameter, count] : {std::pair(&row_, rows), {&column_, columns}}) {
    for (unsigned k = 0; k < count; ++k) {
      copy_of(parameter, k, k) =
          builder.CreateAdd(parameter, llvm::ConstantInt::get(parameter->getType(), k), "", false, true);
    }
  }
  llvm::SmallVector<std::tuple<llvm::Instruction*, unsigned, unsigned>> made;
  for (llvm::Instruction* original : originals) {
    for (unsigned k = 0; k < rows * columns; ++k) {
      llvm::Value*& copy = copy_of(original, k / columns, k % columns);
      if (copy != nullptr) continue;
      builder.SetInsertPoint(original);
      copy = std::get<0>(made.emplace_back(builder.Insert(original->clone()), k / columns, k % columns));
    }
  }
  for (const auto [copy, row, column] : made) {
    for (llvm::Use& operand : copy->operands()) {
      if (varies_.contains(operand.get())) operand.set(copy_of(operand.get(), row, column));
    }
  }
  for (llvm::Instruction* original : originals) original->dropAllReferences();
  for (llvm::Instruction* original : originals) original->eraseFromParent();
}

void Jam::spread(const llvm::Value* source, unsigned axis) {
  for (llvm::SmallVector<const llvm::Value*> open{source}; !open.empty();) {
    const llvm::Value* value = open.pop_back_val();
    unsigned& varies = varies_[value];
    if ((std::exchange(varies, varies | axis) & axis) == 0) llvm::append_range(open, value->users());
  }
}

llvm::Value*& Jam::copy_of(const llvm::Value* value, unsigned row, unsigned column) {
  const unsigned varies = varies_.lookup(value);
  return copies_[{value, (varies & by_row) != 0 ? row : 0, (varies & by_column) != 0 ? column : 0}];
}

bool is_plain_step(const llvm::Function& step) {
  return llvm::none_of(llvm::instructions(step), [](const llvm::Instruction& instruction) {
    return instruction.isAtomic() || instruction.isVolatile() || llvm::isa<llvm::AllocaInst>(instruction);
  });
}

}  // namespace lambdajit::nest
