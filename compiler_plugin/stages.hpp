// The stages that turn element functions into embedded bitcode. embed.cpp runs them in order.
// A stage that gives an error declines the kernel; the message is the reason that the user sees.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/OptimizationLevel.h>
#include <llvm/Support/Error.h>

#include <memory>
#include <string>

#include "embed.hpp"
#include "runtime/compile/prepare/prepare.hpp"
#include "source_facts.hpp"

namespace lambdajit::plugin {

// Copies the element functions, with all they reach, into a module of their own.
std::unique_ptr<llvm::Module> extract(llvm::Module& program, llvm::ArrayRef<Element> elements);

// Likewise for functions that keep their names. One that cannot be copied stays a declaration.
std::unique_ptr<llvm::Module> extract_callees(llvm::Module& program, llvm::ArrayRef<llvm::Function*> callees);

// States the bounds of arrays and spans as assumptions on their indices.
void assume_index_bounds(llvm::Module& kernel, SourceFacts& facts);

// Lists in the kernel's metadata the symbols that the program must supply.
std::vector<llvm::GlobalObject*> list_symbols(llvm::Module& kernel);

// Notes the user's names and the vectors on the loads and stores of the element functions.
void label_memory(llvm::Module& kernel, const Place& arguments, SourceFacts& facts);

llvm::Constant* add_constant(llvm::Module& program, llvm::Constant* contents, const char* name);

// A `lambdajit_kernel` that has only its version.
const llvm::ConstantStruct& empty_descriptor(llvm::LLVMContext& context);

// The initialiser of a `lambdajit_kernel`, made from the one that the header gave. Completes `embedded`.
llvm::Constant* describe(llvm::Module& program, const llvm::ConstantStruct& plain,
                         llvm::Expected<std::unique_ptr<llvm::Module>> kernel, EmbeddedKernel& embedded);

}  // namespace lambdajit::plugin
