// The memory that a call may write, as verification has to know it: exactly enough to put it back.
#pragma once

#include <llvm/Support/Error.h>

#include <vector>

#include "runtime/proof/evaluate.hpp"

namespace lambdajit::verify {

// Of one access that writes, or of the call's result. All of it can be read.
struct Area {
  const Access* access;  // Null for the result.
  Footprint print;
  std::int64_t unit;    // The size of one value.
  std::int64_t origin;  // Where index 0 is.
  bool is_certain;      // The call writes all of it.
  bool is_own;          // No other object lies in it.

  // Calls `visit(address, size)` for each stretch of bytes, always in the same order.
  template <class Visit>
  void for_each_stretch(Visit visit) const {
    const auto clipped = [&](std::int64_t low, std::int64_t high) {
      low = std::max(low, print.low);
      high = std::min(high, print.high);
      if (low < high) visit(reinterpret_cast<char*>(low), high - low);
    };
    if (is_dense()) return clipped(print.low, print.high);
    for (std::int64_t i = print.first; i <= (print.step != 0 ? print.last : print.first); ++i) {
      for (std::int64_t shift = 0; shift <= print.spread; shift += std::max<std::int64_t>(print.stride, 1)) {
        const std::int64_t start = print.step * i + print.offset + shift;
        clipped(start, start + print.width);
      }
    }
  }
  bool is_dense() const;
  // The step that writes there, or -1 if that is not known.
  std::int64_t step_at(const char* address) const;
};

// The error says why the call cannot be verified. Stack frames below `frame` are the runtime's own.
llvm::Expected<std::vector<Area>> find_areas(const lambdajit_call& call, const Summary& summary,
                                             Evaluation& evaluation, const void* frame);

}  // namespace lambdajit::verify
