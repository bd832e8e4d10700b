#include "runtime/proof/range.hpp"

#include <algorithm>
#include <bit>

namespace lambdajit {
namespace {

using Wide = __int128;

template <class... Values>
bool fit(Values... values) {
  return ((values >= Range::lowest && values <= Range::highest) && ...);
}

Range bounded(Wide min, Wide max) {
  return fit(min, max) ? Range::between(std::int64_t(min), std::int64_t(max)) : Range::anything();
}

// Keeps the bounds of `bounds`, with this form if it can be held.
[[gnu::always_inline]] inline Range with_form(const Range& bounds, Wide step, Wide offset, Wide stride,
                                              Wide spread, Wide slack) {
  if (!fit(step, offset, stride, spread, slack, spread + slack, offset + spread + slack, -step))
    return bounds;
  return {bounds.min,
          bounds.max,
          std::int64_t(step),
          std::int64_t(offset),
          std::int64_t(spread == 0 ? 0 : stride),
          std::int64_t(spread),
          std::int64_t(slack),
          true};
}

// Moves the values into [low, low + 2^width) if they all wrap alike.
Range view(const Range& a, unsigned width, Wide low) {
  const Wide high = low + (Wide(1) << width) - 1;
  if (a.is_empty() || (a.min >= low && a.max <= high)) return a;
  const Wide shift = ((a.min - low) >> width) * (Wide(1) << width);
  if (a.max - shift > high) return bounded(low, high);
  const Range moved = bounded(a.min - shift, a.max - shift);
  return a.has_form ? with_form(moved, a.step, a.offset - shift, a.stride, a.spread, a.slack) : moved;
}

Range unsigned_or_anything(const Range& a, unsigned width) {
  return RangeMaths::unsigned_view(a, width).value_or(Range::anything());
}

}  // namespace

Range Range::between(std::int64_t min, std::int64_t max) {
  if (min > max) return nothing();
  const Wide slack = Wide(max) - min;
  return fit(slack) ? Range{min, max, 0, min, 0, 0, std::int64_t(slack), true}
                    : Range{min, max, 0, 0, 0, 0, 0, false};
}

Range RangeMaths::signed_view(const Range& a, unsigned width) {
  return view(a, width, -(Wide(1) << (width - 1)));
}

std::optional<Range> RangeMaths::unsigned_view(const Range& a, unsigned width) {
  if (width < 64) return view(a, width, 0);
  return a.min >= 0 ? std::optional(a) : std::nullopt;
}

Range RangeMaths::tighten(const Range& a) const {
  if (!a.has_form) return Range::between(a.min, a.max);
  const Wide at_first = Wide(a.step) * first_ + a.offset;
  const Wide at_last = Wide(a.step) * last_ + a.offset;
  const Wide min = std::max<Wide>(a.min, std::min(at_first, at_last));
  const Wide max = std::min<Wide>(a.max, std::max(at_first, at_last) + a.spread + a.slack);
  if (min > max) return Range::nothing();
  if (a.step == 0 && (a.spread == 0 || min == max))
    return Range::between(std::int64_t(min), std::int64_t(max));
  return {std::int64_t(min), std::int64_t(max), a.step, a.offset, a.stride, a.spread, a.slack, true};
}

Range RangeMaths::within(Range a, Wide min, Wide max) const {
  if (min > a.max || max < a.min || min > max) return Range::nothing();
  a.min = std::int64_t(std::max<Wide>(a.min, min));
  a.max = std::int64_t(std::min<Wide>(a.max, max));
  return tighten(a);
}

Range RangeMaths::add(const Range& a, const Range& b) const {
  const Wide min = Wide(a.min) + b.min;
  const Wide max = Wide(a.max) + b.max;
  if (!fit(min, max)) return Range::anything();
  const Range sum = bounded(min, max);
  if (!a.has_form || !b.has_form) return sum;
  // Only one stride is kept: the longer, whose gaps are what separates columns.
  const Range& coarse = a.stride >= b.stride ? a : b;
  const Range& fine = a.stride >= b.stride ? b : a;
  const bool same = coarse.stride == fine.stride;
  return tighten(with_form(sum, Wide(a.step) + b.step, Wide(a.offset) + b.offset, coarse.stride,
                           Wide(coarse.spread) + (same ? fine.spread : 0),
                           Wide(a.slack) + b.slack + (same ? 0 : fine.spread)));
}

Range RangeMaths::scale(const Range& a, std::int64_t factor) const {
  const Wide by = factor;
  const Wide min = std::min(a.min * by, a.max * by);
  const Wide max = std::max(a.min * by, a.max * by);
  if (!fit(min, max)) return Range::anything();
  const Range product = bounded(min, max);
  if (!a.has_form || factor == 0) return product;
  const Wide size = factor < 0 ? -by : by;
  const Wide offset = (Wide(a.offset) + (factor < 0 ? a.spread + a.slack : 0)) * by;
  if (a.spread == 0 && size > 1) return with_form(product, a.step * by, offset, size, a.slack * size, 0);
  return with_form(product, a.step * by, offset, a.stride * size, a.spread * size, a.slack * size);
}

Range RangeMaths::multiply(const Range& a, const Range& b) const {
  if (b.is_constant()) return scale(a, b.min);
  if (a.is_constant()) return scale(b, a.min);
  const auto [min, max] =
      std::minmax({Wide(a.min) * b.min, Wide(a.min) * b.max, Wide(a.max) * b.min, Wide(a.max) * b.max});
  return bounded(min, max);
}

Range RangeMaths::floor_divide(const Range& a, std::int64_t divisor) const {
  const Range quotient = Range::between(floor_div(a.min, divisor), floor_div(a.max, divisor));
  if (!a.has_form || a.step % divisor != 0) return quotient;
  const bool keeps_stride = a.stride % divisor == 0;
  const std::int64_t low = floor_div(a.offset, divisor);
  const std::int64_t high = floor_div(a.offset + a.slack + (keeps_stride ? 0 : a.spread), divisor);
  return with_form(quotient, a.step / divisor, low, a.stride / divisor, keeps_stride ? a.spread / divisor : 0,
                   Wide(high) - low);
}

Range RangeMaths::divide(const Range& a, const Range& b, unsigned width, bool is_signed) const {
  const Range x = is_signed ? signed_view(a, width) : unsigned_or_anything(a, width);
  const Range y = is_signed ? signed_view(b, width) : unsigned_or_anything(b, width);
  if (y.min < 0 || y.max == 0 || (!is_signed && x.min < 0)) return Range::anything();
  if (y.is_constant() && x.min >= 0) return floor_divide(x, y.min);
  const std::int64_t least = std::max<std::int64_t>(y.min, 1);
  return Range::between(x.min / (x.min < 0 ? least : y.max), x.max / (x.max < 0 ? y.max : least));
}

Range RangeMaths::remainder(const Range& a, const Range& b, unsigned width, bool is_signed) const {
  const Range x = is_signed ? signed_view(a, width) : unsigned_or_anything(a, width);
  const Range y = is_signed ? signed_view(b, width) : unsigned_or_anything(b, width);
  if (y.min < 0 || y.max == 0) return Range::anything();
  if (x.min >= 0 && x.max < y.min) return x;
  return Range::between(is_signed && x.min < 0 ? 1 - y.max : 0, y.max - 1);
}

Range RangeMaths::bitwise(Op op, const Range& a, const Range& b, unsigned width) const {
  if (a.is_constant() && !b.is_constant()) return bitwise(op, b, a, width);
  const Range mask = signed_view(b, width);
  if (mask.is_constant()) {
    const auto bits = std::uint64_t(mask.min);
    if (op == Op::bit_xor && mask.min == -1) return subtract(mask, a);
    if (op == Op::bit_and && mask.min > 0 && std::has_single_bit(bits + 1)) {
      return unsigned_or_anything(a, std::bit_width(bits));
    }
    if (op == Op::bit_and && mask.min < 0) return subtract(a, Range::between(0, ~mask.min));
    if (op == Op::bit_or && mask.min >= 0) return add(a, Range::between(0, mask.min));
  }
  const Range x = unsigned_or_anything(a, width);
  const Range y = unsigned_or_anything(b, width);
  if (op == Op::bit_and && (x.min >= 0 || y.min >= 0)) return Range::between(0, std::min(x.max, y.max));
  if (x.min < 0 || y.min < 0) return Range::anything();
  return bounded(0, (Wide(1) << std::bit_width(std::uint64_t(x.max | y.max))) - 1);
}

// The minimum is the one that moves with the step, less whatever the other can cut off it.
Range RangeMaths::smaller(const Range& a, const Range& b) const {
  if (a.max <= b.min) return a;
  if (b.max <= a.min) return b;
  const Range bounds = Range::between(std::min(a.min, b.min), std::min(a.max, b.max));
  const Range& moving = a.step != 0 ? a : b;
  const Range excess = subtract(moving, a.step != 0 ? b : a);
  if (moving.step == 0 || !excess.has_form) return bounds;
  const Wide cut = std::max<std::int64_t>(excess.max, 0);
  return tighten(
      with_form(bounds, moving.step, moving.offset - cut, moving.stride, moving.spread, moving.slack + cut));
}

Range RangeMaths::extreme(Op op, const Range& a, const Range& b, unsigned width) const {
  const bool is_signed = op == Op::smin || op == Op::smax;
  const Range x = is_signed ? signed_view(a, width) : unsigned_or_anything(a, width);
  const Range y = is_signed ? signed_view(b, width) : unsigned_or_anything(b, width);
  if (!is_signed && (x.min < 0 || y.min < 0)) {
    const bool one_is_known = op == Op::umin && (x.min >= 0 || y.min >= 0);
    return one_is_known ? Range::between(0, std::min(x.max, y.max)) : Range::anything();
  }
  if (op == Op::smin || op == Op::umin) return smaller(x, y);
  return within(scale(smaller(scale(x, -1), scale(y, -1)), -1), std::max(x.min, y.min),
                std::max(x.max, y.max));
}

Range RangeMaths::binary(Op op, const Range& a, const Range& b, unsigned width) const {
  if (a.is_empty() || b.is_empty()) return Range::nothing();
  const bool known_shift = b.is_constant() && b.min >= 0 && b.min < std::min(width, 63U);
  switch (op) {
    case Op::add: return add(a, b);
    case Op::sub: return subtract(a, b);
    case Op::mul: return multiply(a, b);
    case Op::shl: return known_shift ? scale(a, std::int64_t{1} << b.min) : Range::anything();
    case Op::ashr:
      return known_shift ? floor_divide(signed_view(a, width), std::int64_t{1} << b.min) : Range::anything();
    case Op::lshr: {
      const std::optional<Range> x = unsigned_view(a, width);
      if (!known_shift) return x ? Range::between(0, x->max) : Range::anything();
      return x ? floor_divide(*x, std::int64_t{1} << b.min) : bounded(0, (Wide(1) << (64 - b.min)) - 1);
    }
    case Op::udiv:
    case Op::sdiv: return divide(a, b, width, op == Op::sdiv);
    case Op::urem:
    case Op::srem: return remainder(a, b, width, op == Op::srem);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return bitwise(op, a, b, width);
    case Op::smin:
    case Op::smax:
    case Op::umin:
    case Op::umax: return extreme(op, a, b, width);
    default: return Range::anything();
  }
}

Range RangeMaths::either(const Range& a, const Range& b) const {
  if (a.is_empty()) return b;
  if (b.is_empty()) return a;
  const Range both = Range::between(std::min(a.min, b.min), std::max(a.max, b.max));
  if (!a.has_form || !b.has_form || a.step != b.step) return both;
  const Wide low = std::min(a.offset, b.offset);
  const Wide high = std::max(a.offset + a.spread + a.slack, b.offset + b.spread + b.slack);
  return tighten(with_form(both, a.step, low, 0, 0, high - low));
}

Range RangeMaths::counter(const Range& back_edges, unsigned width, bool exact) const {
  if (back_edges.is_empty()) return back_edges;
  // No loop runs 2^63 times, so such a count belongs to a step that does not enter the loop.
  const Range count =
      exact && width == 64 ? within(back_edges, 0, Range::highest) : unsigned_or_anything(back_edges, width);
  if (count.is_empty()) return count;
  return count.min < 0 ? Range::anything() : Range::between(0, count.max);
}

Range RangeMaths::clamp(const Range& a, Predicate predicate, const Range& b, unsigned width) const {
  if (a.is_empty() || b.is_empty()) return Range::nothing();
  const bool below = predicate == Predicate::ult || predicate == Predicate::ule;
  const bool above = predicate == Predicate::ugt || predicate == Predicate::uge;
  const Range y = below || above ? unsigned_or_anything(b, width) : signed_view(b, width);
  // Below a bound that is positive either way, a value is the same signed and unsigned.
  const Range as_signed = signed_view(a, width);
  const bool signed_will_do = below && y.max < (Wide(1) << (width - 1)) && as_signed.step == a.step;
  const Range x = (below || above) && !signed_will_do ? unsigned_or_anything(a, width) : as_signed;
  if (x.step != a.step || ((below || above) && y.min < 0) || (above && x.min < 0)) return a;
  // The columns of an upper triangle start with the step, but it says more that they all end in one place.
  const auto cut_off = [](const Range& cut) {
    const bool is_no_narrower = !cut.is_empty() && cut.has_form && cut.step != 0 && cut.spread == 0 &&
                                cut.slack > 0 && Wide(cut.slack) >= Wide(cut.max) - cut.min;
    return is_no_narrower ? Range::between(cut.min, cut.max) : cut;
  };

  switch (predicate) {
    case Predicate::eq: return within(x, y.min, y.max);
    case Predicate::ne:
      if (!y.is_constant()) return a;
      return within(x, Wide(x.min) + (x.min == y.min ? 1 : 0), Wide(x.max) - (x.max == y.min ? 1 : 0));
    case Predicate::ult: return cut_off(within(x, 0, Wide(y.max) - 1));
    case Predicate::ule: return cut_off(within(x, 0, y.max));
    case Predicate::slt: return cut_off(within(x, x.min, Wide(y.max) - 1));
    case Predicate::sle: return cut_off(within(x, x.min, y.max));
    case Predicate::ugt:
    case Predicate::sgt: return within(x, Wide(y.min) + 1, x.max);
    case Predicate::uge:
    case Predicate::sge: return within(x, y.min, x.max);
  }
  return a;
}

Range RangeMaths::guard(Range steps, const Range& a, Predicate predicate, const Range& b,
                        unsigned width) const {
  if (steps.is_empty() || a.is_empty() || b.is_empty()) return Range::nothing();
  // Keeps the steps in which `left - right <= limit` can hold.
  const auto require = [&](const Range& left, const Range& right, std::int64_t limit) {
    if (Wide(left.min) - right.max > limit) steps = Range::nothing();
    const Range difference = subtract(left, right);
    if (!difference.has_form || steps.is_empty()) return;
    const Wide room = Wide(limit) - difference.offset;
    if (difference.step > 0) steps = within(steps, steps.min, floor_div<Wide>(room, difference.step));
    if (difference.step < 0) steps = within(steps, -floor_div<Wide>(room, -difference.step), steps.max);
    if (difference.min > limit) steps = Range::nothing();
  };

  Range x = signed_view(a, width);
  Range y = signed_view(b, width);
  const bool greater = predicate == Predicate::ugt || predicate == Predicate::uge ||
                       predicate == Predicate::sgt || predicate == Predicate::sge;
  const bool strict = predicate == Predicate::ult || predicate == Predicate::ugt ||
                      predicate == Predicate::slt || predicate == Predicate::sgt;
  if (greater) std::swap(x, y);

  if (predicate == Predicate::eq) {
    require(x, y, 0);
    require(y, x, 0);
  } else if (predicate == Predicate::ne) {
    const Range difference = subtract(x, y);
    if (!difference.has_form || difference.spread != 0 || difference.slack != 0) return steps;
    const auto equal_at = [&](Wide i) { return difference.step * i + difference.offset == 0; };
    if (difference.step == 0) return equal_at(0) ? Range::nothing() : steps;
    return within(steps, Wide(steps.min) + (equal_at(steps.min) ? 1 : 0),
                  Wide(steps.max) - (equal_at(steps.max) ? 1 : 0));
  } else if (predicate >= Predicate::slt) {
    require(x, y, strict ? -1 : 0);
  } else if (y.min >= 0) {
    require(Range::exactly(0), x, 0);
    require(x, y, strict ? -1 : 0);
  } else if (width < 64) {
    require(*unsigned_view(greater ? b : a, width), *unsigned_view(greater ? a : b, width), strict ? -1 : 0);
  }
  return steps;
}

}  // namespace lambdajit
