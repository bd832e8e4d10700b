// The compiler is a library of its own, so that a program which needs none starts sooner and can be shipped
// without it.
#pragma once

#include <llvm/Support/Error.h>

#include "runtime/compile/compiler.hpp"

namespace lambdajit {

// Loads it at first. The error says why it cannot be.
llvm::Expected<Compiler&> the_compiler();
bool is_compiler_loaded();

// The path of a file in the folder `lambdajit` beside the runtime.
std::string private_file(llvm::StringRef name);

template <class Value>
llvm::Expected<Value> checked(Compiler::Result<Value> result) {
  if (!result.failure.empty()) return llvm::createStringError(llvm::Twine(result.failure));
  return std::move(result.value);
}

// On the compiler thread. Gives the entry of the CPU's code.
llvm::Expected<void*> link_into_process(llvm::StringRef code, llvm::ArrayRef<const void*> addresses,
                                        debug_mode tool);

}  // namespace lambdajit
