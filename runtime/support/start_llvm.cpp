#include "runtime/support/start_llvm.hpp"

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
}

}  // namespace lambdajit
