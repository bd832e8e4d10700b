// Runs the JIT's own analysis and CPU passes on each kernel at build time, so that a first call needs no
// compiler. The code assumes no values, and becomes internal functions of the program.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>

#include <bitset>

#include "lambdajit/abi.hpp"
#include "runtime/model/code.hpp"

namespace lambdajit::plugin {

struct EmbeddedKernel {
  std::string bitcode;
  std::string lambda;
  lambdajit_usage usage;
  std::uint32_t flags;
  std::uint64_t cost = 0;
  // These are gone if the optimiser has found no use for the kernel.
  llvm::WeakTrackingVH addresses, built;
};

struct BuiltLevels {
  std::bitset<Built::levels> wanted;  // With none, only the summary is embedded.
  bool knows_libmvec;                 // The program will be linked against this machine's.
};

// A `Built` that no runtime accepts, and whose contents the optimiser cannot rely on.
llvm::GlobalVariable* add_empty_built(llvm::Module& program);

// After the program's own optimiser, which has nothing to add to the code.
void build_code(llvm::Module& program, llvm::ArrayRef<EmbeddedKernel> kernels, BuiltLevels levels);

}  // namespace lambdajit::plugin
