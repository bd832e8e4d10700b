// The host memory that a call touches, sorted by how long a region may rely on it.
#pragma once

#include <vector>

#include "runtime/proof/prove.hpp"
#include "runtime/support/span_set.hpp"

namespace lambdajit::resident {

struct Reach {
  // An access through a base that points into an array.
  struct Use {
    Span span;
    std::uint64_t pointer;  // The value of the base.
    bool is_variable;       // A small table beside the array, say.
    bool is_sure;           // All of the span lies in the array.
    bool writes;
    bool overwrites;  // Every byte, so what was there does not matter.
  };

  // Leaves `is_known` false unless the footprints are all that the call does.
  Reach(const Summary& summary, const Evaluation& evaluation, const Verdict& verdict,
        const lambdajit_call& call);

  bool is_known = false;
  bool can_stay = false;              // The call may run on arrays that stay on the GPU...
  std::uint64_t arrays = 0;           // ...which these bases point into.
  llvm::SmallVector<Span, 16> hulls;  // Of each of those bases.
  llvm::SmallVector<Use, 16> uses;

  SpanSet touched, written;  // Variables too.
  SpanSet needed;            // The contents of arrays that the GPU must have.
  SpanSet array_writes, variable_writes;
  SpanSet variables;
};

// What the dispatcher itself reads of a call's memory, and what the program may change once the call returns.
SpanSet variables_of(const Summary& summary, const Evaluation& evaluation);

// Whether access k is to one of those.
bool is_variable(const Summary& summary, const Evaluation& evaluation, std::size_t k);

}  // namespace lambdajit::resident
