#pragma once

#include <llvm/ADT/ScopeExit.h>
#include <pthread.h>

#include <cerrno>

namespace lambdajit {

// Keeps the runtime's own system calls from changing the program's `errno`, and from being cancellation
// points. Only its elements may do either.
class ProgramState {
 public:
  ProgramState() { take(); }
  ProgramState(const ProgramState&) = delete;
  ProgramState& operator=(const ProgramState&) = delete;
  ~ProgramState() { give_back(); }

  template <class Elements>
  auto lend_to(Elements elements) {
    give_back();
    const llvm::scope_exit take_back([&] { take(); });
    return elements();
  }

 private:
  void take() {
    errno_ = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation_);
  }
  void give_back() const {
    pthread_setcancelstate(cancellation_, nullptr);
    errno = errno_;
  }

  int errno_ = 0;
  int cancellation_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace lambdajit
