#pragma once

#include <llvm/ADT/ScopeExit.h>

#include <cerrno>

namespace lambdajit {

// Keeps the runtime's own system calls out of the program's `errno`, which only its elements may change.
class ProgramErrno {
 public:
  ProgramErrno() = default;
  ProgramErrno(const ProgramErrno&) = delete;
  ProgramErrno& operator=(const ProgramErrno&) = delete;
  ~ProgramErrno() { errno = value_; }

  template <class Elements>
  auto lend_to(Elements elements) {
    errno = value_;
    const llvm::scope_exit take_back([&] { value_ = errno; });
    return elements();
  }

 private:
  int value_ = errno;
};

}  // namespace lambdajit
