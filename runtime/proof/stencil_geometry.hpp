// Which bytes a stencil's grids cover.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "lambdajit/stencil_abi.hpp"
#include "runtime/base/span.hpp"
#include "runtime/proof/evaluate.hpp"

namespace lambdajit::stencil {

using Triple = std::array<std::int64_t, 3>;

// Elements of `size` bytes, at `first` plus fewer than `counts[k]` of each `strides[k]`.
struct Lattice {
  std::int64_t first, size;
  Triple counts, strides;

  Span hull() const;
  bool shares_bytes_with(const Lattice& other) const;
  // Each stride clears all that the shorter ones reach, so no two elements meet.
  bool is_nested() const;
};

// A slab is all the positions that agree on the slowest axis: a plane, a row, or one element.
class Geometry {
 public:
  // The arguments of a call with `lambdajit_call_stencil`.
  explicit Geometry(const void* arguments) : stencil_(*static_cast<const lambdajit_stencil*>(arguments)) {}

  int rank() const { return stencil_.rank; }
  lambdajit_rule rule() const { return stencil_.rule; }
  const lambdajit_grid& output() const { return stencil_.output; }
  llvm::ArrayRef<lambdajit_grid> inputs() const {
    return {&stencil_.output + 1, std::size_t(stencil_.input_count)};
  }
  // The one that an access with `is_grid` goes to.
  const lambdajit_grid& grid_of(const Summary& summary, const Access& access) const;

  int slowest_axis() const { return 3 - rank(); }
  std::int64_t slabs() const { return output().extents[slowest_axis()]; }
  std::int64_t steps_per_slab() const;

  // The elements that slabs [begin, end) can reach.
  Lattice reach(const lambdajit_grid& grid, std::int64_t begin, std::int64_t end, Radius radius) const;
  bool may_read_output(Radius radius) const;
  Footprint footprint(const Summary& summary, const Access& access, std::int64_t begin, std::int64_t end,
                      Radius radius) const;

 private:
  const lambdajit_stencil& stencil_;
};

// The elements at a grid's own positions.
Lattice positions_of(const lambdajit_grid& grid);

// All zeros for a call that is no stencil. Only the GPU's code depends on the radius and the alignment.
StencilMode mode_of(const Evaluation& evaluation, bool on_gpu);

// The end of a reason, or nothing if the call is no stencil.
std::string describe_radius(const Evaluation& evaluation);

}  // namespace lambdajit::stencil
