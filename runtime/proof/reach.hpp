// The host memory that a call touches, sorted by how long a region may rely on it.
#pragma once

#include "runtime/proof/bound_call.hpp"

namespace lambdajit {

struct Reach {
  // An access through a base that points into an array.
  struct Use {
    Span span;
    std::uint64_t pointer;  // The value of the base.
    bool is_variable;       // A small table beside the array, say.
    bool is_sure;           // All of the span lies in the array.
    bool overwrites;        // Every byte, so what was there does not matter.
  };

  // Leaves `is_known` false unless the footprints are all that the call does.
  Reach(const BoundCall& bound, const lambdajit_call& call);

  bool is_known = false;
  bool may_call_out = false;          // Then on the CPU it may touch anything.
  bool can_stay = false;              // The call may run on arrays that stay on the GPU...
  std::uint64_t arrays = 0;           // ...which these bases point into.
  llvm::SmallVector<Span, 16> hulls;  // Of each of those bases.
  llvm::SmallVector<Use, 16> uses;

  SpanSet touched, written;  // Variables too.
  SpanSet needed;            // The contents of arrays that the GPU must have.
  SpanSet array_writes, variable_writes;
  SpanSet variables;
};

}  // namespace lambdajit
