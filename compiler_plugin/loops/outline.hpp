// Makes a kernel of a loop: its body is the step, and what that uses are the arguments.
#pragma once

#include "../embed.hpp"
#include "counted_loop.hpp"
#include "normalise.hpp"

namespace lambdajit::plugin {

struct Outlined {
  // The arguments: `run`, a pair for each read of the bound, the captures, and a pointer to each cell.
  llvm::StructType* arguments;
  llvm::SmallVector<llvm::Value*> captures;
  llvm::StructType* total;  // The sums, or else the cells.
  llvm::SmallVector<Element> elements;
  llvm::Function *run, *merge = nullptr;
  Place place;
};

Outlined outline(const CountedLoop& loop, const Variables& variables);

// A function of the program's, built as `model` is.
llvm::Function* add_function(llvm::Function& model, const char* name, llvm::Type* result,
                             llvm::ArrayRef<llvm::Type*> parameters);

}  // namespace lambdajit::plugin
