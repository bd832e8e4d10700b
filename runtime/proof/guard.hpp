// Whether a call may run the code that was made for a variant.
#pragma once

#include "runtime/proof/bound_call.hpp"

namespace lambdajit {

// What one call asks of its code.
struct Demands {
  const BoundCall* call;
  Mode mode;
  std::uint64_t aligned = 0;       // The bases on 16-byte boundaries, if that matters to the device.
  std::uint32_t most_lanes = 128;  // Less if a thread gets fewer steps than that.
  bool looks_at_ranges = false;    // Their elements are there already, and the code gains by knowing them.

  // For an end pointer, its distance from the begin.
  std::uint64_t value_of(std::size_t slot) const {
    const std::uint32_t begin = call->summary.slots[slot].relative_to;
    return call->evaluation.slots[slot] - (begin != absent ? call->evaluation.slots[begin] : 0);
  }
};

// The variant has the call's mode, and all else that it assumes holds.
bool accepts(const Variant& variant, const Demands& demands);

// The constants of built code hold, and it takes no freedom that the call's mode lacks.
bool is_within(const Variant& built, const Demands& demands);

}  // namespace lambdajit
