// The processor that code is made for, and how that code names the program's symbols.
#pragma once

#include <llvm/IR/Module.h>

#include "runtime/model/code.hpp"

namespace llvm {
class TargetMachine;
}

namespace lambdajit::cpu {

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target);

// What code calls entry `index` of the kernel's address table. `symbol` is there for the reader.
std::string address_symbol(std::size_t index, llvm::StringRef symbol);
std::optional<std::size_t> place_in_address_table(llvm::StringRef symbol);

// After optimising, which knows library functions by name and constants by their contents.
void refer_to_address_table(llvm::Module& kernel);

// Whether only the program's flags keep a maths function from running on whole vectors.
bool lacks_vector_maths(const llvm::Module& kernel, const Mode& mode);

}  // namespace lambdajit::cpu
