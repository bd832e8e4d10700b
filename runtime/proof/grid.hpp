// Addresses in a grid behind a flat index, such as `(k / nx + 1) * pitch + k % nx`.
//
// Such a value is no multiple of the step, but it is a sum of multiples of the step's quotients. If each
// divisor divides the next, the step has digits, as a number has in a mixed radix, and the value is linear
// in those: they are the grid's coordinates.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <array>

#include "runtime/proof/range.hpp"

namespace lambdajit {

inline constexpr std::size_t most_axes = 4;
using PerAxis = std::array<std::int64_t, most_axes>;

// The sum of each coordinate times its pitch, and of something in `rest`, which has no step.
struct GridRange {
  PerAxis pitches;
  Range rest;
};

// The bytes that an access may touch: `width` of them, from such an address.
struct GridPrint {
  GridRange address;
  std::int64_t width;
};

class Grid {
 public:
  // Whether the node splits the step, so that a grid may know more than its range does.
  static bool splits_step(const Node& node, llvm::ArrayRef<Range> ranges);

  // `ranges` are those of the nodes, for steps first..last.
  Grid(llvm::ArrayRef<Node> nodes, llvm::ArrayRef<Range> ranges, std::int64_t first, std::int64_t last);

  // How far apart two steps can be on each axis, the fastest first.
  PerAxis extents() const;
  GridRange on_axes(NodeId node) const { return on_axes(sums_[node]); }
  // All that is known of the node: it may have better bounds than its range, or be linear in the step after
  // all.
  Range refined(NodeId node) const;

 private:
  // Congruent, as a range is, to `rest` plus each factor times the floor of (step + phase) / its divisor.
  struct Sum {
    PerAxis factors;
    Range rest;
  };

  Sum compute(const Node& node, NodeId id);
  Sum from_range(const Range& range) const;
  std::optional<Sum> add(const Sum& a, const Sum& b) const;
  std::optional<Sum> scale(const Sum& a, std::int64_t factor) const;
  std::optional<Sum> within(const Sum& a, bool may_be_negative, unsigned bits) const;
  std::optional<Sum> quotient(const Sum& a, std::int64_t divisor);
  std::optional<Sum> divide(const Node& node);
  std::optional<std::size_t> add_divisor(std::int64_t divisor);
  GridRange on_axes(const Sum& sum) const;
  Range bounds(const Sum& sum) const;

  llvm::ArrayRef<Node> nodes_;
  llvm::ArrayRef<Range> ranges_;
  RangeMaths maths_;
  std::int64_t first_, last_;
  std::int64_t phase_ = 0;
  llvm::SmallVector<std::int64_t, most_axes> divisors_{1};  // As they were found.
  llvm::SmallVector<std::int64_t, most_axes> ascending_{1};
  llvm::SmallVector<Sum, 128> sums_;
};

// Whether two different steps, at most `extents` apart, may touch the same byte.
bool may_conflict(const GridPrint& a, const GridPrint& b, const PerAxis& extents);

}  // namespace lambdajit
