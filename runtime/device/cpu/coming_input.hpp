// Applying a block's notes leaves memory idle, and the next block's steps then wait for it. So the loops that
// sum them in vectors, and have loads to spare, fetch that block's input, a line at a time.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "runtime/base/span.hpp"

namespace lambdajit::cpu {

class ComingInput {
 public:
  explicit ComingInput(llvm::ArrayRef<Span> spans = {}) : rest_(spans) {}

  void fetch_line() {
    if (next_.low < next_.high) {
      __builtin_prefetch(reinterpret_cast<const void*>(next_.low), 0, 2);
      next_.low += 64;
    } else if (!rest_.empty()) {
      next_ = rest_.consume_front();
    }
  }

 private:
  Span next_{0, 0};
  llvm::ArrayRef<Span> rest_;
};

}  // namespace lambdajit::cpu
