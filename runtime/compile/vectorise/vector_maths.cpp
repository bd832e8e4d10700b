#include "runtime/compile/vectorise/vector_maths.hpp"

#include <dlfcn.h>

namespace lambdajit::vectorise {

// The names follow the x86-64 vector function ABI.
std::string vector_maths_symbol(llvm::StringRef function, unsigned arguments, unsigned lanes, unsigned bits) {
  const char* instruction_set = bits == 512 ? "e" : bits == 256 ? "d" : "b";
  const std::string symbol = std::string("_ZGV") + instruction_set + "N" + std::to_string(lanes) +
                             std::string(arguments, 'v') + "_" + function.str();
  return vector_maths_address(symbol) != nullptr ? symbol : std::string();
}

void* vector_maths_address(llvm::StringRef symbol) {
  if (!symbol.starts_with("_ZGV")) return nullptr;
  static void* const library = dlopen("libmvec.so.1", RTLD_LAZY);
  return library != nullptr ? dlsym(library, symbol.str().c_str()) : nullptr;
}

}  // namespace lambdajit::vectorise
