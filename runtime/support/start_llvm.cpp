#include "runtime/support/start_llvm.hpp"

#include <llvm/Support/CommandLine.h>

#include <cstddef>

using Constructor = void (*)();

// From deferred_constructors.ld. A program that is linked without it has run them before `main`.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const Constructor deferred_constructors_begin[],
    deferred_constructors_end[];

namespace lambdajit {

void start_llvm() {
  static std::ptrdiff_t done = 0;
  for (; done < deferred_constructors_end - deferred_constructors_begin; ++done)
    deferred_constructors_begin[done]();
  // By default LLVM simplifies a sum of any length, which over a long lambda takes quadratic time and memory.
  const char* const option = "scalar-evolution-huge-expr-threshold";
  llvm::cl::getRegisteredOptions().lookup(option)->addOccurrence(0, option, "512");
}

}  // namespace lambdajit
