#include "runtime/proof/evaluate.hpp"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cstring>

#include "runtime/base/guest.hpp"
#include "runtime/proof/range.hpp"
#include "runtime/proof/stencil_geometry.hpp"

namespace lambdajit {
namespace {

bool holds(Predicate predicate, std::uint64_t a, std::uint64_t b, unsigned width) {
  const std::int64_t x = llvm::SignExtend64(a, width);
  const std::int64_t y = llvm::SignExtend64(b, width);
  switch (predicate) {
    case Predicate::eq: return a == b;
    case Predicate::ne: return a != b;
    case Predicate::ult: return a < b;
    case Predicate::ule: return a <= b;
    case Predicate::ugt: return a > b;
    case Predicate::uge: return a >= b;
    case Predicate::slt: return x < y;
    case Predicate::sle: return x <= y;
    case Predicate::sgt: return x > y;
    case Predicate::sge: return x >= y;
  }
  return false;
}

// What is undefined in the program can be reached here, ahead of the test that guards it. It gives zero.
std::uint64_t arithmetic(Op op, std::uint64_t a, std::uint64_t b, unsigned width) {
  const std::int64_t x = llvm::SignExtend64(a, width);
  const std::int64_t y = llvm::SignExtend64(b, width);
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::shl: return b < width ? a << b : 0;
    case Op::lshr: return b < width ? a >> b : 0;
    case Op::ashr: return b < width ? x >> b : 0;
    case Op::udiv: return b != 0 ? a / b : 0;
    case Op::urem: return b != 0 ? a % b : 0;
    case Op::sdiv: return y == -1 ? -a : y != 0 ? x / y : 0;
    case Op::srem: return y != -1 && y != 0 ? x % y : 0;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::smin: return std::min(x, y);
    case Op::smax: return std::max(x, y);
    case Op::umin: return std::min(a, b);
    case Op::umax: return std::max(a, b);
    default: return 0;
  }
}

// The ranges of the nodes that vary.
class Ranges {
 public:
  // Gives the range of a `data` node from that of its address.
  using DataReader = llvm::function_ref<Range(NodeId, const Range&)>;

  Ranges(const Summary& summary, const Evaluation& uniform, const RangeMaths& maths, DataReader read_data)
      : nodes_(summary.nodes), uniform_(uniform), maths_(maths), read_data_(read_data) {
    ranges_.resize_for_overwrite(nodes_.size());
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      // In place: a copy would load as vectors what was just stored as words, and stall.
      ::new (&ranges_[id]) Range(
          node.uniform ? Range::exactly(llvm::SignExtend64(uniform.value(id), node.width)) : compute(node));
      if (node.uniform) continue;
      splits_step =
          splits_step || (node.op >= Op::lshr && node.op <= Op::bit_and && Grid::splits_step(node, ranges_));
    }
  }

  const Range& operator[](NodeId id) const { return ranges_[id]; }
  llvm::ArrayRef<Range> all() const { return ranges_; }

  bool splits_step = false;

 private:
  Range compute(const Node& node) const {
    const Ranges& of = *this;
    switch (node.op) {
      case Op::index: return maths_.index();
      case Op::any: return Range::anything();
      case Op::data: return read_data_(NodeId(&node - nodes_.data()), of[node.a]);
      case Op::nothing: return Range::nothing();
      case Op::compare: return Range::between(0, 1);
      case Op::trunc: return of[node.a];
      case Op::sext: return RangeMaths::signed_view(of[node.a], nodes_[node.a].width);
      case Op::zext: return *RangeMaths::unsigned_view(of[node.a], nodes_[node.a].width);
      case Op::select: return of[uniform_.value(node.a) != 0 ? node.b : node.c];
      case Op::counter: return maths_.counter(of[node.a], nodes_[node.a].width, node.value != 0);
      case Op::either: return maths_.either(of[node.a], of[node.b]);
      case Op::when: return of[node.a].is_empty() ? Range::nothing() : of[node.b];
      case Op::clamp: return maths_.clamp(of[node.a], node.predicate, of[node.b], node.width);
      case Op::guard:
        return maths_.guard(of[node.a], of[node.b], node.predicate, of[node.c], nodes_[node.b].width);
      default: return maths_.binary(node.op, of[node.a], of[node.b], node.width);
    }
  }

  const std::vector<Node>& nodes_;
  const Evaluation& uniform_;
  const RangeMaths& maths_;
  const DataReader read_data_;
  llvm::SmallVector<Range, 256> ranges_;
};

// No object lies beyond this, and sums of a few such numbers cannot overflow.
constexpr std::int64_t address_limit = std::int64_t{1} << 58;

Footprint footprint_of(const Summary& summary, const Access& access, const Ranges& ranges,
                       const Range& reach) {
  const Range& steps = ranges[access.guard];
  const Range& size = ranges[access.size];
  if (steps.is_empty() || size.is_empty() || reach.is_empty()) return {};
  const Range address = RangeMaths(steps.min, steps.max).tighten(reach);
  if (address.is_empty() || size.max <= 0) return {};

  Footprint print{.low = -address_limit, .high = address_limit, .first = steps.min, .last = steps.max};
  print.is_known = address.min > -address_limit && address.max < address_limit && size.max < address_limit;
  if (print.is_known) {
    print.low = address.min;
    print.high = address.max + size.max;
  }
  const auto is_modest = [](std::int64_t value) { return value > -address_limit && value < address_limit; };
  const bool has_form = print.is_known && address.has_form && is_modest(address.step) &&
                        is_modest(address.offset) && is_modest(address.spread + address.slack);

  if (access.base != absent && summary.bases[access.base].storage_end != absent) {
    const Base& base = summary.bases[access.base];
    print.low = std::max(print.low, ranges[base.node].min);
    print.high = std::min(print.high, ranges[base.storage_end].min);
    print.is_known = true;
    if (print.is_empty()) return {};
  }

  print.is_exact = has_form && address.slack == 0 && size.is_constant();
  if (has_form) {
    print.step = address.step;
    print.offset = address.offset;
    print.stride = address.stride;
    print.spread = address.spread;
    print.width = address.slack + size.max;
  } else {
    print.offset = print.low;
    print.width = print.high - print.low;
  }
  return print;
}

Radius radius_of(const Summary& summary, const Ranges& ranges) {
  Radius radius{};
  for (const Tap& tap : summary.taps) {
    if (ranges[tap.guard].is_empty()) continue;
    for (std::size_t axis = 0; axis < radius.size(); ++axis) {
      const Range offsets = RangeMaths::signed_view(ranges[tap.offsets[axis]], 64);
      if (offsets.is_empty()) continue;
      const bool is_far = offsets.min <= -any_radius || offsets.max >= any_radius;
      radius[axis] =
          std::max<std::int64_t>(radius[axis], is_far ? any_radius : std::max(-offsets.min, offsets.max));
    }
  }
  return radius;
}

}  // namespace

Evaluation::Evaluation(const Summary& summary, const lambdajit_call& call, FarReader read_far)
    : memory(call.arguments, call.arguments_size), summary_(summary) {
  values_.resize_for_overwrite(summary.nodes.size());
  for (NodeId id = 0; id < summary.nodes.size(); ++id) {
    const Node& node = summary.nodes[id];
    if (node.uniform)
      values_[id] = compute(node, id, call, read_far) & (~std::uint64_t{0} >> (64 - node.width));
  }
  for (const Slot& slot : summary.slots) slots.push_back(values_[slot.node]);
  for (const std::uint32_t cell : summary.cells) slots.push_back(values_[summary.accesses[cell].address]);
  if (is_stencil(call)) stencil = call.arguments;
}

// As with the slots: if the footprints that follow from these data show no write to them, they hold.
void Evaluation::bound_by_data(std::int64_t begin, std::int64_t end, ColumnScanner scan) {
  constexpr std::int64_t small_table = 1 << 20;
  llvm::BitVector is_wanted(summary_.nodes.size());
  for (const auto [access, print] : llvm::zip(summary_.accesses, footprints)) {
    if (access.by_data != absent && print.span().size() > small_table) is_wanted.set(access.by_data);
  }
  if (is_wanted.none()) return;
  for (int id = is_wanted.find_last(); id >= 0; id = is_wanted.find_prev(id)) {
    const Node& node = summary_.nodes[id];
    for (const NodeId operand : {node.a, node.b, node.c}) {
      if (operand != absent) is_wanted.set(operand);
    }
  }

  SpanSet scanned;
  const RangeMaths maths(begin, end - 1);
  const Ranges scanning(summary_, *this, maths, [&](NodeId id, const Range& address) {
    if (!is_wanted[id] || address.is_empty()) return Range::anything();
    const std::optional<Column> column = column_at(address, summary_.nodes[id]);
    const Range values = column ? scan(*column) : Range::anything();
    if (values.min != Range::lowest || values.max != Range::highest) scanned |= column->bytes;
    return data_[id] = values;
  });
  is_bounded_by_data = true;
  narrow_to(begin, end);
  for (const auto [access, print] : llvm::zip(summary_.accesses, footprints)) {
    if (access.writes() && !(scanned & print.span()).is_empty()) is_bounded_by_data = false;
  }
  if (!is_bounded_by_data) narrow_to(begin, end);
}

[[gnu::always_inline]] inline std::uint64_t Evaluation::compute(const Node& node, NodeId id,
                                                                const lambdajit_call& call,
                                                                FarReader read_far) {
  switch (node.op) {
    case Op::constant: return node.value;
    case Op::arguments: return reinterpret_cast<std::uintptr_t>(call.arguments);
    case Op::add: return values_[node.a] + values_[node.b];
    case Op::global: return reinterpret_cast<std::uintptr_t>(call.kernel->addresses[node.value]);
    case Op::own_copy:
      return reinterpret_cast<std::uintptr_t (*)()>(const_cast<void*>(call.kernel->addresses[node.value]))();
    case Op::total: return reinterpret_cast<std::uintptr_t>(call.total);
    case Op::is_system: return is_in_system_library(values_[node.a]) ? 1 : 0;
    case Op::load: {
      const std::uintptr_t address = values_[node.a];
      std::uint64_t value = 0;
      if (memory.contains(address, node.width / 8)) {
        // A size that the compiler knows saves a call.
        const auto* place = reinterpret_cast<const void*>(address);
        node.width == 64 ? std::memcpy(&value, place, 8) : std::memcpy(&value, place, node.width / 8);
      } else if (address >= page_size && !(read_far && read_far(address, &value, node.width / 8))) {
        // The first page does not count: no working program reads through a null pointer.
        const auto slot = std::ranges::find(summary_.slots, id, &Slot::node);
        if (slot != summary_.slots.end()) unreadable_.push_back(slot - summary_.slots.begin());
      }
      return value;
    }
    case Op::zext:
    case Op::trunc: return values_[node.a];
    case Op::sext: return llvm::SignExtend64(values_[node.a], summary_.nodes[node.a].width);
    case Op::compare:
      return holds(node.predicate, values_[node.a], values_[node.b], summary_.nodes[node.a].width) ? 1 : 0;
    case Op::select: return values_[values_[node.a] != 0 ? node.b : node.c];
    default: return arithmetic(node.op, values_[node.a], values_[node.b], node.width);
  }
}

void Evaluation::narrow_to(std::int64_t begin, std::int64_t end) {
  const RangeMaths maths(begin, end - 1);
  const Ranges ranges(summary_, *this, maths, [&](NodeId id, const Range&) {
    return is_bounded_by_data ? data_.lookup_or(id, Range::anything()) : Range::anything();
  });
  footprints.clear();
  grid_prints.clear();
  if (stencil != nullptr) {
    radius = radius_of(summary_, ranges);
    for (const Access& access : summary_.accesses) {
      footprints.push_back(access.is_grid
                               ? stencil::Geometry(stencil).footprint(summary_, access, begin, end, radius)
                               : footprint_of(summary_, access, ranges, ranges[access.address]));
    }
  } else if (ranges.splits_step) {
    const Grid grid(summary_.nodes, ranges.all(), begin, end - 1);
    grid_extents = grid.extents();
    for (const Access& access : summary_.accesses) {
      footprints.push_back(footprint_of(summary_, access, ranges, grid.refined(access.address)));
      grid_prints.push_back({grid.on_axes(access.address), ranges[access.size].max});
    }
  } else {
    for (const Access& access : summary_.accesses)
      footprints.push_back(footprint_of(summary_, access, ranges, ranges[access.address]));
  }
  for (const auto [k, access] :
       llvm::enumerate(is_bounded_by_data ? llvm::ArrayRef(summary_.accesses) : llvm::ArrayRef<Access>())) {
    if (access.by_data == absent) continue;
    const Footprint print = footprint_of(summary_, access, ranges, ranges[access.by_data]);
    if (print.span().size() <= footprints[k].span().size()) footprints[k] = print;
  }
  owner_offsets.clear();
  for (const Owner& owner : summary_.owners) {
    const Range& offsets = ranges[owner.offsets];
    owner_offsets.push_back(
        {std::max(offsets.min, -address_limit), std::min(offsets.max, address_limit) + 1});
  }
  unreadable_slot = absent;
  for (const std::uint32_t slot : unreadable_) {
    const NodeId guard = summary_.slots[slot].guard;
    if (guard == absent || !ranges[guard].is_empty()) unreadable_slot = std::min(unreadable_slot, slot);
  }
  reached_sites = 0;
  for (std::size_t k = 0; k < summary_.sites.size(); ++k) {
    if (!ranges[summary_.sites[k].guard].is_empty()) reached_sites |= std::uint64_t{1} << k;
  }
  reached_effect = absent;
  are_effects_contained = are_effects_rare = true;
  for (const auto [k, effect] : llvm::enumerate(summary_.effects)) {
    if (ranges[effect.guard].is_empty()) continue;
    reached_effect = std::min<std::uint32_t>(reached_effect, k);
    are_effects_contained = are_effects_contained && effect.is_contained;
    are_effects_rare = are_effects_rare && effect.is_rare && !effect.is_atomic;
  }
  reaches_stop =
      std::ranges::any_of(summary_.journal.stops, [&](NodeId guard) { return !ranges[guard].is_empty(); });
}

}  // namespace lambdajit
