// Evaluates a summary on one call's real pointers and sizes.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <cstdint>

#include "lambdajit/abi.hpp"
#include "runtime/base/readable.hpp"
#include "runtime/model/variant.hpp"
#include "runtime/proof/columns.hpp"
#include "runtime/proof/grid.hpp"

namespace lambdajit {

// The bytes that an access may touch. Step i, for first <= i <= last, stays within [low, high) and within
// `width` bytes from step * i + offset + (a multiple of stride in [0, spread]).
struct Footprint {
  std::int64_t low = 0, high = 0;
  std::int64_t first = 0, last = 0;
  std::int64_t step = 0, offset = 0, stride = 0, spread = 0, width = 0;
  bool is_known = true;  // Otherwise it may touch anything.
  bool is_exact = true;  // No slack: `width` is the size of the access.

  Span span() const { return {low, high}; }
  bool is_empty() const { return low >= high; }
  bool overlaps(std::int64_t other_low, std::int64_t other_high) const {
    return low < other_high && other_low < high;
  }
};

// What follows from the slots for some steps.
struct Extents {
  Radius radius{};
  llvm::SmallVector<Footprint, 48> footprints;   // One for each access.
  llvm::SmallVector<GridPrint, 32> grid_prints;  // Likewise, if the step is split into coordinates.
  PerAxis grid_extents{};
  llvm::SmallVector<Span, 2> owner_offsets;  // One for each owner.
  std::uint32_t unreadable_slot = absent;
  std::uint64_t reached_sites = 0;
  std::uint32_t reached_effect = absent;                       // The first, with atomics last.
  bool are_effects_contained = true, are_effects_rare = true;  // Those that are reached.
  bool reaches_stop = false;                                   // Of the journal.
};

class Evaluation : public Extents {
 public:
  // For memory that the host cannot read, such as a GPU's. Gives whether it could.
  using FarReader = llvm::function_ref<bool(std::uintptr_t address, void* into, std::size_t size)>;

  // Reads the slots.
  Evaluation(const Summary& summary, const lambdajit_call& call, FarReader read_far = {});

  // Finds the extents of steps [begin, end), with the slots as they were read.
  void narrow_to(std::int64_t begin, std::int64_t end);
  // After that: bounds by the data those footprints that have no useful bound.
  void bound_by_data(std::int64_t begin, std::int64_t end, ColumnScanner scan);

  bool has_read_all() const { return unreadable_.empty(); }
  std::uint64_t value(NodeId uniform) const { return values_[uniform]; }
  std::int64_t address_of(const Slot& slot) const {
    return std::int64_t(values_[summary_.nodes[slot.node].a]);
  }

  ReadableMemory memory;
  const void* stencil = nullptr;  // The arguments, if the call is a stencil.
  bool is_bounded_by_data = false;
  llvm::SmallVector<std::uint64_t, 64> slots;  // Then the addresses of the cells.

 private:
  std::uint64_t compute(const Node& node, NodeId id, const lambdajit_call& call, FarReader read_far);

  const Summary& summary_;
  llvm::DenseMap<NodeId, Range> data_;
  llvm::SmallVector<std::uint32_t, 8> unreadable_;  // They count only if some step reads them.
  llvm::SmallVector<std::uint64_t, 256> values_;
};

}  // namespace lambdajit
