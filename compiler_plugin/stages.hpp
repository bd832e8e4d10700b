// The stages that turn element functions into embedded bitcode. embed.cpp runs them in order.
// A stage that gives an error declines the kernel; the message is the reason that the user sees.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/OptimizationLevel.h>
#include <llvm/Support/Error.h>

#include <memory>
#include <string>

#include "source_facts.hpp"

namespace lambdajit::plugin {

struct Element {
  std::string role;
  llvm::Function* function;
};

// Copies the element functions, with all they reach, into a module of their own.
std::unique_ptr<llvm::Module> extract(llvm::Module& program, llvm::ArrayRef<Element> elements);

// States the bounds of arrays and spans as assumptions on their indices.
void assume_index_bounds(llvm::Module& kernel, SourceFacts& facts);

// Runs the first half of the compiler's own pipeline.
void simplify(llvm::Module& kernel, llvm::OptimizationLevel level);

void remove_unused(llvm::Module& kernel);

// Hides maths from the optimiser, so that later knowledge cannot change its bits.
void freeze_maths(llvm::Module& kernel);

// Inlines everything into the element functions, and leaves only what a JIT can compile.
llvm::Error flatten(llvm::Module& kernel);

// Where a step loads a pointer from one of several fixed places, loads it from each under its condition.
void split_choices(llvm::Module& kernel);

// Notes the user's names and the vectors on the loads and stores of the element functions.
void label_memory(llvm::Module& kernel, const Place& arguments, SourceFacts& facts);

// The initialiser of a `lambdajit_kernel`, made from the one that the header gave.
llvm::Constant* describe(llvm::Module& program, const llvm::ConstantStruct& plain, llvm::StringRef lambda,
                         llvm::Expected<std::unique_ptr<llvm::Module>> kernel);

}  // namespace lambdajit::plugin
