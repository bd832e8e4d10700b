// A strided view of one to three dimensions, the slowest axis first. It owns nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "error.hpp"
#include "stencil_abi.hpp"

namespace lambdajit {
namespace detail {

template <int Rank, class... Numbers>
using if_one_per_axis = std::enable_if_t<sizeof...(Numbers) == Rank && (std::is_integral_v<Numbers> && ...)>;

// A braced list of integers of any types.
template <int Rank>
struct per_axis {
  template <class... Numbers, class = if_one_per_axis<Rank, Numbers...>>
  per_axis(Numbers... numbers) : values{static_cast<std::int64_t>(numbers)...} {}  // NOLINT(*-explicit-*)
  std::int64_t values[Rank];
};

template <class Range>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

}  // namespace detail

template <class T, int Rank>
class grid {
  static_assert(Rank >= 1 && Rank <= 3, "a grid has one to three dimensions");
  static_assert(std::is_trivially_copyable_v<T>, "the elements of a grid are trivially copyable");
  using numbers = detail::per_axis<Rank>;

 public:
  using element_type = T;
  static constexpr int rank = Rank;

  // Row-major, with no padding.
  template <class... Extents, class = detail::if_one_per_axis<Rank, Extents...>>
  grid(T* data, Extents... extents) : data_(data) {
    const numbers given(extents...);
    for (int k = 0; k < Rank; ++k) {
      if (given.values[k] < 0) detail::fail("grid: an extent is negative");
      axes_[k].whole = axes_[k].size = given.values[k];
    }
    pack_from(Rank - 1, sizeof(T));
  }

  template <class Range, class... Extents, class = detail::element_of<Range>,
            class = std::enable_if_t<!std::is_array_v<Range>>>
  grid(Range& range, Extents... extents) : grid(std::data(range), extents...) {
    limit_ = static_cast<std::int64_t>(std::size(range) * sizeof(T));
    check_limit();
  }

  // Rows start `bytes` apart, and planes follow each other.
  [[nodiscard]] grid pitch_bytes(std::int64_t bytes) const {
    static_assert(Rank >= 2, "a grid of one dimension has no rows");
    const axis& row = axes_[Rank - 1];
    if (bytes < row.whole * row.stride) detail::fail("grid: the pitch is less than the length of a row");
    if (bytes % alignof(T) != 0) detail::fail("grid: the pitch is no multiple of the elements' alignment");
    grid changed = *this;
    changed.pack_from(Rank - 2, bytes);
    changed.check_limit();
    return changed;
  }

  // Any other layout, such as column-major. The strides count elements, and may be negative.
  [[nodiscard]] grid strides(numbers elements) const {
    grid changed = *this;
    for (int k = 0; k < Rank; ++k) changed.axes_[k].stride = times(elements.values[k], sizeof(T));
    changed.check_limit();
    return changed;
  }

  [[nodiscard]] grid sub(numbers origin, numbers extents) const {
    grid part = *this;
    for (int k = 0; k < Rank; ++k) {
      const std::int64_t first = origin.values[k];
      const std::int64_t count = extents.values[k];
      if (first < 0 || count < 0 || count > extent(k) - first)
        detail::fail("grid: a sub does not lie within its parent");
      axis& own = part.axes_[k];
      const std::int64_t skipped = std::min(first * own.step, own.size);
      own.origin += skipped;
      own.size = std::min(count * own.step, own.size - skipped);
    }
    return part;
  }

  // The first element, and each k-th after it.
  [[nodiscard]] grid every(numbers steps) const {
    grid sparse = *this;
    for (int k = 0; k < Rank; ++k) {
      if (steps.values[k] < 1) detail::fail("grid: a step of `every` is less than one");
      sparse.axes_[k].step *= std::min(steps.values[k], std::max<std::int64_t>(extent(k), 1));
    }
    return sparse;
  }

  std::int64_t extent(int k) const { return (axes_[k].size + axes_[k].step - 1) / axes_[k].step; }

  // For `stencil`. With a halo, the parent is all that the first grid had.
  lambdajit_grid describe(bool has_halo) const {
    lambdajit_grid found{static_cast<char*>(const_cast<void*>(static_cast<const void*>(data_))),
                         sizeof(T),
                         {1, 1, 1},
                         {},
                         {1, 1, 1},
                         {1, 1, 1},
                         {}};
    for (int k = 0; k < Rank; ++k) {
      const int to = 3 - Rank + k;
      found.extents[to] = extent(k);
      found.origins[to] = has_halo ? axes_[k].origin : 0;
      found.steps[to] = axes_[k].step;
      found.sizes[to] = has_halo ? axes_[k].whole : axes_[k].size;
      found.strides[to] = axes_[k].stride;
      if (!has_halo && data_ != nullptr) found.data += axes_[k].origin * axes_[k].stride;
    }
    return found;
  }

 private:
  // This view lies in elements [origin, origin + size) of the `whole` that the first grid had.
  struct axis {
    std::int64_t whole = 0, origin = 0, size = 0, step = 1, stride = 0;
  };

  static std::int64_t times(std::int64_t a, std::int64_t b) {
    std::int64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product)) detail::fail("grid: it is larger than the address space");
    return product;
  }

  void pack_from(int fastest, std::int64_t stride) {
    for (int k = fastest; k >= 0; --k) {
      axes_[k].stride = stride;
      stride = times(stride, axes_[k].whole);
    }
  }

  void check_limit() const {
    bool fits = true;
    std::int64_t room = limit_ - static_cast<std::int64_t>(sizeof(T));
    for (const axis& each : axes_) {
      if (each.whole == 0) return;
      const std::int64_t length = times(each.whole - 1, each.stride);
      fits = fits && length >= 0 && length <= room;
      if (fits) room -= length;
    }
    if (limit_ >= 0 && !fits) detail::fail("grid: it has more elements than its container");
  }

  T* data_;
  axis axes_[Rank];
  std::int64_t limit_ = -1;  // The bytes of the container, if it was made from one.
};

template <class T, class... Extents>
grid(T*, Extents...) -> grid<T, sizeof...(Extents)>;
template <class Range, class First, class... Rest, class = std::enable_if_t<!std::is_array_v<Range>>>
grid(Range&, First, Rest...) -> grid<detail::element_of<Range>, 1 + sizeof...(Rest)>;

}  // namespace lambdajit
