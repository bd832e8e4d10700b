#include "runtime/proof/grid.hpp"

#include <llvm/ADT/STLExtras.h>

#include <bit>
#include <numeric>

namespace lambdajit {
namespace {

using Wide = __int128;

// Of any one term over the whole grid, so that sums of a few cannot overflow.
constexpr std::int64_t largest_term = std::int64_t{1} << 56;

// What a node that divides its operand, or keeps the remainder, divides by. Zero for any other node.
std::int64_t divisor_of(const Node& node, llvm::ArrayRef<Range> ranges) {
  const bool is_shift = node.op == Op::lshr || node.op == Op::ashr;
  const bool is_division = node.op >= Op::udiv && node.op <= Op::srem;
  if ((!is_shift && !is_division && node.op != Op::bit_and) || !ranges[node.b].is_constant()) return 0;
  const std::int64_t by = RangeMaths::signed_view(ranges[node.b], node.width).min;
  if (by <= 0 || by >= largest_term) return 0;
  if (is_shift) return by < std::min<int>(node.width, 56) ? std::int64_t{1} << by : 0;
  return is_division ? by : std::has_single_bit(std::uint64_t(by + 1)) ? by + 1 : 0;
}

bool is_plain(const PerAxis& factors) { return factors == PerAxis{}; }

struct Axis {
  std::int64_t pitch, least, most;
  bool is_coordinate;
};

// Whether some distances on the axes add up to a value in [low, high], with one coordinate's not zero.
bool can_reach(llvm::ArrayRef<Axis> axes, Wide low, Wide high, bool has_moved) {
  if (axes.empty()) return has_moved && low <= 0 && high >= 0;
  const Axis& axis = axes.front();
  Wide from = low;
  Wide to = high;
  for (const Axis& finer : axes.drop_front()) {
    from -= Wide(finer.pitch) * finer.most;
    to -= Wide(finer.pitch) * finer.least;
  }
  if (axis.pitch == 0) return can_reach(axes.drop_front(), low, high, has_moved || axis.is_coordinate);
  const Wide least = std::max<Wide>(axis.least, -floor_div<Wide>(-from, axis.pitch));
  const Wide most = std::min<Wide>(axis.most, floor_div<Wide>(to, axis.pitch));
  if (most - least > 4) return true;
  for (Wide k = least; k <= most; ++k) {
    if (can_reach(axes.drop_front(), low - k * axis.pitch, high - k * axis.pitch,
                  has_moved || (k != 0 && axis.is_coordinate))) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool Grid::splits_step(const Node& node, llvm::ArrayRef<Range> ranges) {
  const std::int64_t divisor = node.uniform ? 0 : divisor_of(node, ranges);
  if (divisor <= 1) return false;
  const Range& operand = ranges[node.a];
  return operand.has_form && operand.step == 1 && operand.spread == 0 && operand.slack == 0;
}

Grid::Grid(llvm::ArrayRef<Node> nodes, llvm::ArrayRef<Range> ranges, std::int64_t first, std::int64_t last)
    : nodes_(nodes), ranges_(ranges), maths_(first, last), first_(first), last_(last) {
  const Node* split = llvm::find_if(nodes, [&](const Node& node) { return splits_step(node, ranges); });
  if (split != nodes.end()) phase_ = RangeMaths::signed_view(ranges[split->a], split->width).offset;
  if (phase_ < -first || phase_ >= largest_term) phase_ = 0;
  for (const auto [id, node] : llvm::enumerate(nodes)) sums_.push_back(compute(node, id));
}

Grid::Sum Grid::from_range(const Range& range) const {
  if (range.step == 0) return {{}, range};
  Range rest = Range::anything();
  if (range.has_form) {
    rest = range;
    rest.step = 0;
    rest.min = range.offset;
    rest.max = range.offset + range.spread + range.slack;
  }
  const std::optional<Sum> steps = scale({{1}, Range::exactly(-phase_)}, range.step);
  return (steps ? add(*steps, {{}, rest}) : std::nullopt)
      .value_or(Sum{{}, Range::between(range.min, range.max)});
}

std::optional<Grid::Sum> Grid::add(const Sum& a, const Sum& b) const {
  Sum sum{{}, maths_.binary(Op::add, a.rest, b.rest, 64)};
  for (std::size_t k = 0; k < divisors_.size(); ++k) sum.factors[k] = a.factors[k] + b.factors[k];
  return scale(sum, 1);
}

// Also checks the sizes of the terms.
std::optional<Grid::Sum> Grid::scale(const Sum& a, std::int64_t factor) const {
  Sum product{{}, factor == 1 ? a.rest : maths_.binary(Op::mul, a.rest, Range::exactly(factor), 64)};
  if (!product.rest.has_form || product.rest.min <= -largest_term || product.rest.max >= largest_term)
    return std::nullopt;
  for (std::size_t k = 0; k < divisors_.size(); ++k) {
    const Wide size = Wide(a.factors[k]) * factor;
    const Wide magnitude = size < 0 ? -size : size;
    const Wide most_steps = std::max<Wide>(Wide(last_) + phase_, 0) + divisors_[k];
    if (magnitude >= largest_term || magnitude * most_steps >= Wide(largest_term) * divisors_[k])
      return std::nullopt;
    product.factors[k] = std::int64_t(size);
  }
  return product;
}

// A sum that lies in the range of its type is the value itself, and not merely congruent to it.
std::optional<Grid::Sum> Grid::within(const Sum& a, bool may_be_negative, unsigned bits) const {
  const Range reach = bounds(a);
  const Wide limit = Wide(1) << bits;
  return reach.min >= (may_be_negative ? -limit : 0) && reach.max < limit ? std::optional(a) : std::nullopt;
}

std::optional<std::size_t> Grid::add_divisor(std::int64_t divisor) {
  if (const auto* known = llvm::find(divisors_, divisor); known != divisors_.end())
    return known - divisors_.begin();
  const auto is_in_chain = [&](std::int64_t other) {
    return std::max(other, divisor) % std::min(other, divisor) == 0;
  };
  if (divisors_.size() == most_axes || !llvm::all_of(divisors_, is_in_chain)) return std::nullopt;
  divisors_.push_back(divisor);
  ascending_.insert(llvm::upper_bound(ascending_, divisor), divisor);
  return divisors_.size() - 1;
}

// floor((floor(t / e) + d * x) / d) is floor(t / (e * d)) + x.
std::optional<Grid::Sum> Grid::quotient(const Sum& a, std::int64_t divisor) {
  if (!a.rest.is_constant() || a.rest.min % divisor != 0) return std::nullopt;
  Sum result{{}, Range::exactly(a.rest.min / divisor)};
  Wide finer = 0;
  for (std::size_t k = 0; k < divisors_.size(); ++k) {
    if (a.factors[k] % divisor == 0) {
      result.factors[k] = a.factors[k] / divisor;
    } else if (a.factors[k] != 1 || std::exchange(finer, divisors_[k]) != 0) {
      return std::nullopt;
    }
  }
  if (finer == 0) return result;
  const auto axis =
      finer * divisor < largest_term ? add_divisor(std::int64_t(finer * divisor)) : std::nullopt;
  if (!axis) return std::nullopt;
  ++result.factors[*axis];
  return result;
}

std::optional<Grid::Sum> Grid::divide(const Node& node) {
  const std::int64_t divisor = divisor_of(node, ranges_);
  if (divisor == 0) return std::nullopt;
  const bool is_signed = node.op == Op::sdiv || node.op == Op::srem || node.op == Op::ashr;
  // A mask takes the remainder of any congruent value, and a shift rounds down.
  const std::optional<Sum> a =
      node.op == Op::bit_and ? sums_[node.a]
                             : within(sums_[node.a], node.op == Op::ashr, node.width - (is_signed ? 1 : 0));
  const std::optional<Sum> whole = a ? quotient(*a, divisor) : std::nullopt;
  if (!whole || (node.op != Op::urem && node.op != Op::srem && node.op != Op::bit_and)) return whole;
  const std::optional<Sum> taken = scale(*whole, -divisor);
  return taken ? add(*a, *taken) : std::nullopt;
}

Grid::Sum Grid::compute(const Node& node, NodeId id) {
  const auto moves = [&](NodeId operand) { return operand != absent && !is_plain(sums_[operand].factors); };
  if (node.uniform || ranges_[id].is_empty()) return {{}, ranges_[id]};
  if (!moves(node.a) && !moves(node.b) && !moves(node.c)) return from_range(ranges_[id]);

  const auto times = [&](NodeId a, NodeId b) {
    return ranges_[b].is_constant() ? scale(sums_[a], ranges_[b].min) : std::nullopt;
  };
  std::optional<Sum> sum;
  switch (node.op) {
    case Op::add: sum = add(sums_[node.a], sums_[node.b]); break;
    case Op::sub:
      if (const std::optional<Sum> negated = scale(sums_[node.b], -1)) sum = add(sums_[node.a], *negated);
      break;
    case Op::mul: sum = moves(node.a) ? times(node.a, node.b) : times(node.b, node.a); break;
    case Op::shl:
      if (const Range& by = ranges_[node.b];
          by.is_constant() && by.min >= 0 && by.min < std::min<int>(node.width, 56))
        sum = scale(sums_[node.a], std::int64_t{1} << by.min);
      break;
    case Op::trunc:
    case Op::clamp: sum = sums_[node.a]; break;
    case Op::either:
      if (ranges_[node.a].is_empty()) sum = sums_[node.b];
      if (ranges_[node.b].is_empty()) sum = sums_[node.a];
      break;
    case Op::when: sum = sums_[node.b]; break;
    case Op::select: sum = sums_[ranges_[node.a].min != 0 ? node.b : node.c]; break;
    case Op::sext: sum = within(sums_[node.a], true, nodes_[node.a].width - 1); break;
    case Op::zext: sum = within(sums_[node.a], false, nodes_[node.a].width); break;
    default: sum = divide(node);
  }
  return sum ? *sum : from_range(ranges_[id]);
}

GridRange Grid::on_axes(const Sum& sum) const {
  GridRange range{{}, sum.rest};
  const PerAxis sizes = extents();
  for (std::size_t axis = 0; axis < ascending_.size(); ++axis) {
    if (sizes[axis] == 0 && ascending_[axis] > last_ + phase_) continue;  // Its coordinate is always zero.
    for (std::size_t k = 0; k < divisors_.size(); ++k)
      range.pitches[axis] += sum.factors[k] * (ascending_[axis] / divisors_[k]);
  }
  return range;
}

PerAxis Grid::extents() const {
  PerAxis extents{};
  for (std::size_t axis = 0; axis < ascending_.size(); ++axis) {
    const std::int64_t last = (last_ + phase_) / ascending_[axis];
    extents[axis] = axis + 1 < ascending_.size() ? std::min(last, ascending_[axis + 1] / ascending_[axis] - 1)
                                                 : last - (first_ + phase_) / ascending_[axis];
  }
  return extents;
}

Range Grid::bounds(const Sum& sum) const {
  if (is_plain(sum.factors)) return sum.rest;
  const GridRange range = on_axes(sum);
  const PerAxis sizes = extents();
  const std::size_t top = ascending_.size() - 1;
  const std::int64_t origin = range.pitches[top] * ((first_ + phase_) / ascending_[top]);
  std::int64_t min = range.rest.min + origin;
  std::int64_t max = range.rest.max + origin;
  for (std::size_t axis = 0; axis <= top; ++axis)
    (range.pitches[axis] < 0 ? min : max) += range.pitches[axis] * sizes[axis];
  return Range::between(min, max);
}

Range Grid::refined(NodeId node) const {
  const Sum& sum = sums_[node];
  Range range = ranges_[node];
  if (is_plain(sum.factors) || range.step != 0) return range;
  const Range reach = bounds(sum);
  if (sum.factors == PerAxis{sum.factors[0]}) {
    const Range steps = maths_.binary(Op::add, maths_.index(), Range::exactly(phase_), 64);
    const Range linear = maths_.binary(
        Op::add, maths_.binary(Op::mul, steps, Range::exactly(sum.factors[0]), 64), sum.rest, 64);
    range = {std::max(range.min, linear.min),
             std::min(range.max, linear.max),
             linear.step,
             linear.offset,
             linear.stride,
             linear.spread,
             linear.slack,
             linear.has_form};
    return maths_.tighten(range);
  }
  return Range::between(std::max(range.min, reach.min), std::min(range.max, reach.max));
}

bool may_conflict(const GridPrint& a, const GridPrint& b, const PerAxis& extents) {
  const Range& x = a.address.rest;
  const Range& y = b.address.rest;
  if (a.address.pitches != b.address.pitches || !x.has_form || !y.has_form) return true;
  llvm::SmallVector<Axis, most_axes + 1> axes;
  for (const auto [pitch, extent] : llvm::zip(a.address.pitches, extents)) {
    if (extent != 0) axes.push_back({std::abs(pitch), -extent, extent, true});
  }
  if (const std::int64_t stride = std::gcd(x.stride, y.stride); stride != 0)
    axes.push_back({stride, -x.spread / stride, y.spread / stride, false});
  std::ranges::sort(axes, std::greater(), &Axis::pitch);
  // They meet where b's position, less a's, lies in this range.
  const Wide apart = Wide(x.offset) - y.offset;
  return can_reach(axes, apart - y.slack - b.width + 1, apart + x.slack + a.width - 1, false);
}

}  // namespace lambdajit
