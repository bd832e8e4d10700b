// The work of the compiler thread: each job tries the disk cache before it starts LLVM.
#pragma once

#include "runtime/dispatch/kernel.hpp"

namespace lambdajit {

struct Job {
  const Source& source;
  Settings settings;
  std::string site;

  llvm::Expected<Summary> summarise() const;
  // Gives null if the code is not cached and may not be compiled.
  llvm::Expected<void*> make_code(const Backend& backend, const Variant& variant, bool may_compile,
                                  Remarks* remarks = nullptr) const;
};

}  // namespace lambdajit
