// glibc's libmvec: the maths functions on whole vectors, within 4 ULP.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace lambdajit::vectorise {

// The symbol of `function` for vectors of `bits`, each with `lanes` numbers. Empty if there is none.
std::string vector_maths_symbol(llvm::StringRef function, unsigned arguments, unsigned lanes, unsigned bits);

// Null if libmvec has no such symbol. The library is loaded when first needed.
void* vector_maths_address(llvm::StringRef symbol);

}  // namespace lambdajit::vectorise
