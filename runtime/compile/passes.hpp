// From a kernel's bitcode to the IR that a device's code generator takes.
#pragma once

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/compiler.hpp"

namespace llvm {
class TargetMachine;
}

namespace lambdajit {

struct Lowered {
  llvm::Module* module;                // The kernel itself, or...
  std::unique_ptr<llvm::Module> copy;  // ...this.
  Remarks remarks;
  std::string header;  // What the device must know to run the code.
};

// `analysis` must be of `kernel`, at the variant's `stable`.
llvm::Expected<Lowered> lower(llvm::Module& kernel, Analysis& analysis, const Variant& variant,
                              const Target& target, Dump dump);

// Made once for each target.
llvm::TargetMachine& machine_for(const Target& target);

}  // namespace lambdajit
