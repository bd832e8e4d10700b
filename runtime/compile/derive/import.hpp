// Brings a callee's body into a kernel.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "runtime/model/inlining.hpp"

namespace lambdajit {

// A kernel's symbols are told apart by address, not by name: two files' statics may share a name, and one
// variable must stay one symbol, or the optimiser would take its two names for two objects.
class Importer {
 public:
  static constexpr const char* clash_suffix = ".entry";  // After a name that another symbol has.

  // `addresses` is the kernel's table, which grows.
  Importer(llvm::Module& kernel, std::vector<const void*>& addresses);

  // Gives a private copy of the body, with all that it calls inlined.
  llvm::Expected<llvm::Function*> import(const Callee& callee);
  // The symbol that stands for the program's own function.
  llvm::Constant* address_of(const Callee& callee, const llvm::Function& body);

 private:
  std::string name_for(const void* address, llvm::StringRef wish);

  llvm::Module& kernel_;
  std::vector<const void*>& addresses_;
  std::vector<std::string> names_;
};

}  // namespace lambdajit
