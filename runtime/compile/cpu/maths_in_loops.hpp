// Lets LLVM's vectoriser use libmvec in the loops inside a step. It never widens a call that the plugin has
// hidden from the optimiser, so while this object lives such calls go to a stand-in.
#pragma once

#include <llvm/IR/Module.h>

#include "runtime/compile/vectorise/program.hpp"

namespace lambdajit::cpu {

class MathsInLoops {
 public:
  MathsInLoops(llvm::Module& kernel, const vectorise::VectorUnit& target);
  ~MathsInLoops();
  MathsInLoops(const MathsInLoops&) = delete;
  MathsInLoops& operator=(const MathsInLoops&) = delete;

 private:
  llvm::Module& kernel_;
  llvm::SmallVector<llvm::GlobalValue*> kept_;  // From the optimiser, which sees no use for them yet.
};

}  // namespace lambdajit::cpu
