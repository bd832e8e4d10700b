// The values that an integer can take in step i.
//
// Each is congruent, modulo 2^width, to some
//     step * i + offset + (a multiple of stride in [0, spread]) + (anything in [0, slack])
// that also lies in [min, max]. Addition and multiplication respect congruence, so they never ask whether
// the program's arithmetic wraps. Whatever looks at a value's size (widening, dividing, comparing) first
// takes a signed or unsigned view, which gives up the form if the values straddle a wrap-around.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "runtime/model/summary.hpp"

namespace lambdajit {

struct Range {
  static constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();

  std::int64_t min, max;
  std::int64_t step, offset, stride, spread, slack;
  bool has_form;  // Otherwise only `min` and `max` hold.

  static Range exactly(std::int64_t value) { return {value, value, 0, value, 0, 0, 0, true}; }
  static Range between(std::int64_t min, std::int64_t max);
  static Range anything() { return {lowest, highest, 0, 0, 0, 0, 0, false}; }
  static Range nothing() { return {1, 0, 0, 0, 0, 0, 0, false}; }

  bool is_empty() const { return min > max; }
  bool is_constant() const { return min == max; }
};

// Arithmetic on ranges, for steps first..last.
class RangeMaths {
 public:
  RangeMaths(std::int64_t first, std::int64_t last) : first_(first), last_(last) {}

  Range index() const { return {first_, last_, 1, 0, 0, 0, 0, true}; }
  Range binary(Op op, const Range& a, const Range& b, unsigned width) const;
  Range either(const Range& a, const Range& b) const;
  Range counter(const Range& back_edges, unsigned width, bool exact) const;
  Range clamp(const Range& a, Predicate predicate, const Range& b, unsigned width) const;
  // The steps among `steps` in which the comparison can hold.
  Range guard(Range steps, const Range& a, Predicate predicate, const Range& b, unsigned width) const;

  static Range signed_view(const Range& a, unsigned width);
  // None if a 64-bit value may have its top bit set.
  static std::optional<Range> unsigned_view(const Range& a, unsigned width);

  // Narrows the bounds to what the form allows.
  Range tighten(const Range& a) const;

 private:
  Range add(const Range& a, const Range& b) const;
  Range subtract(const Range& a, const Range& b) const { return add(a, scale(b, -1)); }
  Range scale(const Range& a, std::int64_t factor) const;
  Range multiply(const Range& a, const Range& b) const;
  Range floor_divide(const Range& a, std::int64_t divisor) const;
  Range divide(const Range& a, const Range& b, unsigned width, bool is_signed) const;
  Range remainder(const Range& a, const Range& b, unsigned width, bool is_signed) const;
  Range bitwise(Op op, const Range& a, const Range& b, unsigned width) const;
  Range smaller(const Range& a, const Range& b) const;
  Range extreme(Op op, const Range& a, const Range& b, unsigned width) const;
  Range within(Range a, __int128 min, __int128 max) const;

  std::int64_t first_, last_;
};

// Division that rounds down, by a positive divisor.
template <class Integer>
Integer floor_div(Integer a, Integer b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

}  // namespace lambdajit
