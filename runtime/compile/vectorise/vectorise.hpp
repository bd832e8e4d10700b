// The lane vectoriser: runs a whole function, with its branches, loops and calls, for several elements at
// once. Each lane does exactly the operations of the scalar code, so results keep their bits.
#pragma once

#include <llvm/Support/Error.h>

#include "runtime/compile/vectorise/program.hpp"

namespace lambdajit::vectorise {

struct Options {
  VectorUnit target;
  Width width;                // What is zero is chosen here...
  unsigned most_lanes = 128;  // ...with at most this many lanes in all.
  bool insists = false;       // Whatever the estimate says, and even if compiling takes long.
};

// The error says why not, in words that can follow "as". The program is of no use after one.
llvm::Expected<Width> vectorise(llvm::Function& program, const Options& options);

}  // namespace lambdajit::vectorise
