// Recovers rows from a flat index, and splits a range where a test on the index changes its outcome.
//
// The code runs one segment at a time. What stays the same along a segment becomes a slot, so that within it
// no division or test on the index remains, and a row's accesses are contiguous. Steps keep their order.
#pragma once

#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit::cpu {

struct Segments {
  std::uint32_t slots = 0, added_slots = 0, cells = 0;
  bool are_rows = false;

  // For the user; empty if the kernel has no segments.
  std::string remark() const;
};

// If that pays, rewrites the element functions to count steps from a segment's start, and adds slots.
Segments cut_into_segments(llvm::Module& kernel, Analysis& analysis, const Mode& mode,
                           llvm::TargetMachine& machine);

// After optimising, since the slots change between segments: adds an entry that calls `steps` on each.
void loop_over_segments(llvm::Function& steps, const Segments& segments);

}  // namespace lambdajit::cpu
