#include "runtime/proof/stencil_geometry.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <numeric>

#include "runtime/proof/range.hpp"

namespace lambdajit::stencil {
namespace {

// Any multiple of `stride` up to `most` times it.
struct Term {
  std::int64_t stride, most;
};

// Whether some sum of the terms, which come longest stride first, lies in [low, high].
bool can_sum_to(llvm::ArrayRef<Term> terms, std::int64_t low, std::int64_t high) {
  if (terms.empty()) return low <= 0 && high >= 0;
  const auto [stride, most] = terms.front();
  std::int64_t rest = 0;
  std::int64_t period = stride;
  for (const Term& term : terms.drop_front()) {
    rest += term.stride * term.most;
    period = std::gcd(period, term.stride);
  }
  if (floor_div(high, period) * period < low) return false;
  const std::int64_t last = std::min(floor_div(high, stride), most);
  for (std::int64_t k = std::max<std::int64_t>(-floor_div(rest - low, stride), 0); k <= last; ++k) {
    if (can_sum_to(terms.drop_front(), low - k * stride, high - k * stride)) return true;
  }
  return false;
}

llvm::SmallVector<Term, 6> terms_of(std::initializer_list<const Lattice*> lattices) {
  llvm::SmallVector<Term, 6> terms;
  for (const Lattice* lattice : lattices) {
    for (const auto [count, stride] : llvm::zip(lattice->counts, lattice->strides)) {
      if (count > 1) terms.push_back({std::abs(stride), count - 1});
    }
  }
  std::ranges::sort(terms, std::greater(), &Term::stride);
  return terms;
}

// The distance between consecutive steps, or zero if it is not always the same.
std::int64_t constant_step(const Lattice& lattice) {
  std::int64_t step = 0;
  std::int64_t steps = 1;
  for (int axis = 2; axis >= 0; steps *= lattice.counts[axis--]) {
    if (lattice.counts[axis] == 1) continue;
    if (steps == 1) step = lattice.strides[axis];
    if (lattice.strides[axis] != step * steps) return 0;
  }
  return steps == 1 ? lattice.size : step;
}

}  // namespace

Span Lattice::hull() const {
  Span span{first, first + size};
  for (const auto [count, stride] : llvm::zip(counts, strides)) {
    if (count <= 0) return {};
    (stride < 0 ? span.low : span.high) += (count - 1) * stride;
  }
  return span;
}

// Count this one's elements up from its lowest, and the other's down from its highest. Then the distance
// between two of them is a constant less a sum of positive terms.
bool Lattice::shares_bytes_with(const Lattice& other) const {
  if (!hull().overlaps(other.hull())) return false;
  llvm::SmallVector<Term, 6> terms;
  for (const Term& term : terms_of({this, &other})) {
    if (!terms.empty() && terms.back().stride == term.stride) {
      terms.back().most += term.most;
    } else if (term.stride != 0) {
      terms.push_back(term);
    }
  }
  const std::int64_t distance = other.hull().high - other.size - hull().low;
  return can_sum_to(terms, distance - size + 1, distance + other.size - 1);
}

bool Lattice::is_nested() const {
  std::int64_t covered = size;
  for (const llvm::SmallVector<Term, 6> terms = terms_of({this}); const Term& term : llvm::reverse(terms)) {
    if (term.stride < covered) return false;
    covered += term.stride * term.most;
  }
  return true;
}

Lattice positions_of(const lambdajit_grid& grid) {
  Lattice lattice{reinterpret_cast<std::intptr_t>(grid.data), grid.element_size};
  for (int axis = 0; axis < 3; ++axis) {
    lattice.first += grid.origins[axis] * grid.strides[axis];
    lattice.counts[axis] = grid.extents[axis];
    lattice.strides[axis] = grid.steps[axis] * grid.strides[axis];
  }
  return lattice;
}

const lambdajit_grid& Geometry::grid_of(const Summary& summary, const Access& access) const {
  // The base is loaded from the grid's first member, at a constant offset in the arguments.
  const Node& place = summary.nodes[summary.nodes[summary.bases[access.base].node].a];
  return *reinterpret_cast<const lambdajit_grid*>(reinterpret_cast<const char*>(&stencil_) +
                                                  summary.nodes[place.b].value);
}

std::int64_t Geometry::steps_per_slab() const {
  return std::reduce(output().extents + slowest_axis() + 1, output().extents + 3, 1L, std::multiplies());
}

Lattice Geometry::reach(const lambdajit_grid& grid, std::int64_t begin, std::int64_t end,
                        Radius radius) const {
  Lattice lattice{reinterpret_cast<std::intptr_t>(grid.data), grid.element_size};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [first, last] =
        axis == slowest_axis() ? std::pair(begin, end - 1) : std::pair(0L, grid.extents[axis] - 1);
    std::int64_t low = grid.origins[axis] + first * grid.steps[axis] - radius[axis];
    std::int64_t high = grid.origins[axis] + last * grid.steps[axis] + radius[axis];
    const bool wraps = rule() == lambdajit_periodic && (low < 0 || high >= grid.sizes[axis]);
    // Under the other rules, an offset that leads outside is folded back to within the radius.
    low = wraps || radius[axis] == any_radius ? 0 : std::max(low, 0L);
    high = wraps || radius[axis] == any_radius ? grid.sizes[axis] - 1 : std::min(high, grid.sizes[axis] - 1);
    const std::int64_t step = radius[axis] == 0 ? grid.steps[axis] : 1;
    lattice.first += low * grid.strides[axis];
    lattice.counts[axis] = (high - low) / step + 1;
    lattice.strides[axis] = step * grid.strides[axis];
  }
  return lattice;
}

bool Geometry::may_read_output(Radius radius) const {
  return llvm::any_of(inputs(), [&](const lambdajit_grid& input) {
    return reach(input, 0, slabs(), radius).shares_bytes_with(positions_of(output()));
  });
}

Footprint Geometry::footprint(const Summary& summary, const Access& access, std::int64_t begin,
                              std::int64_t end, Radius radius) const {
  if (begin >= end) return {};
  const lambdajit_grid& grid = grid_of(summary, access);
  const Lattice positions = positions_of(grid);
  const Node& size = summary.nodes[access.size];
  const bool writes_whole = access.writes() && size.op == Op::constant && size.value == grid.element_size;
  if (const std::int64_t step = writes_whole ? constant_step(positions) : 0; step != 0) {
    const Span span =
        Lattice{positions.first + begin * step, positions.size, {1, 1, end - begin}, {0, 0, step}}.hull();
    return {.low = span.low,
            .high = span.high,
            .first = begin,
            .last = end - 1,
            .step = step,
            .offset = positions.first,
            .width = positions.size};
  }
  const Span span = reach(grid, begin / steps_per_slab(), (end - 1) / steps_per_slab() + 1,
                          access.writes() ? Radius{} : radius)
                        .hull();
  return {.low = span.low,
          .high = span.high,
          .first = begin,
          .last = end - 1,
          .offset = span.low,
          .width = span.size(),
          .is_exact = false};
}

StencilMode mode_of(const Evaluation& evaluation, bool on_gpu) {
  if (evaluation.stencil == nullptr) return {};
  const Geometry geometry(evaluation.stencil);
  const auto is_aligned = [](const lambdajit_grid& grid) {
    return grid.steps[2] == 1 && grid.strides[2] == grid.element_size &&
           (grid.strides[0] | grid.strides[1] | grid.origins[2] * grid.strides[2]) % 16 == 0;
  };
  return {.output_size = std::uint32_t(geometry.output().element_size),
          .rank = std::uint32_t(geometry.rank()),
          .radius = on_gpu ? evaluation.radius : Radius{},
          .has_aligned_rows =
              on_gpu && is_aligned(geometry.output()) && llvm::all_of(geometry.inputs(), is_aligned)};
}

std::string describe_radius(const Evaluation& evaluation) {
  if (evaluation.stencil == nullptr) return {};
  llvm::SmallVector<std::string, 3> radii;
  for (const std::uint16_t radius :
       llvm::ArrayRef(evaluation.radius).take_back(Geometry(evaluation.stencil).rank()))
    radii.push_back(radius == any_radius ? "unknown" : std::to_string(radius));
  return "the radius is " + llvm::join(radii, " x ");
}

}  // namespace lambdajit::stencil
