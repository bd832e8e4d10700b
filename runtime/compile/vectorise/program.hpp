// What the lane vectoriser works on: a function that gives no value, and whose last two parameters are the
// number of a lane and the count of lanes, as `i32`. Calls of it for different lanes must be independent.
// Afterwards one call does the work of all the lanes, and those two parameters are unused.
#pragma once

#include <llvm/IR/Function.h>

namespace lambdajit::vectorise {

inline llvm::Argument* lane_of(const llvm::Function& program) {
  return program.getArg(program.arg_size() - 2);
}
inline llvm::Argument* lane_count_of(const llvm::Function& program) {
  return program.getArg(program.arg_size() - 1);
}

// Several vectors side by side hide each other's latency.
struct Width {
  unsigned lanes = 0;  // In one vector.
  unsigned vectors = 0;

  unsigned total() const { return lanes * vectors; }
};

// All that the vectoriser knows of the processor.
struct VectorUnit {
  unsigned register_bits = 128;
  unsigned registers = 16;
  bool has_cheap_masks = false;  // Otherwise an access first tests whether every lane is live.
  bool vector_maths = false;     // libmvec's functions may stand in for the program's.
};

}  // namespace lambdajit::vectorise
