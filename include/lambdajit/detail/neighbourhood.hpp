// The `at` that a stencil's lambda gets, and the boundary rules.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../stencil_abi.hpp"

namespace lambdajit {
namespace detail {

// Brings any index into [0, size). It has no branch, so that a compiler can move it out of a row's loop.
[[gnu::always_inline]] inline long fold_index(lambdajit_rule rule, long index, long size) {
  if (rule != lambdajit_periodic && rule != lambdajit_mirror) {
    index = index < 0 ? 0 : index;
    return index < size - 1 ? index : size - 1;
  }
  const long period = rule == lambdajit_periodic || size == 1 ? size : 2 * size - 2;
  index %= period;
  index += index < 0 ? period : 0;
  return rule == lambdajit_periodic || index < size ? index : period - index;
}

// An element that the type need not be able to construct.
template <class T>
union room_for {
  [[gnu::always_inline]] room_for() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
  T value;
};

template <class T>
[[gnu::always_inline]] inline void copy_element(T* to, const T* from) {
  __builtin_memcpy(static_cast<void*>(to), static_cast<const void*>(from), sizeof(T));
}

[[gnu::always_inline]] inline char* address_of(const lambdajit_grid& grid, long z, long y, long x) {
  return grid.data + (grid.origins[0] + z * grid.steps[0]) * grid.strides[0] +
         (grid.origins[1] + y * grid.steps[1]) * grid.strides[1] +
         (grid.origins[2] + x * grid.steps[2]) * grid.strides[2];
}

// One input of a stencil.
template <class T, int Rank>
struct input_reader {
  const lambdajit_grid& grid;
  lambdajit_rule rule;
  const T* outside;

  // `is_checked(axis)` says whether the offset may lead past an edge.
  template <class IsChecked>
  [[gnu::always_inline]] void read(T* into, const long* position, const long* offsets,
                                   IsChecked is_checked) const {
    bool is_outside = false;
    const auto bytes_along = [&](int axis) __attribute__((always_inline)) -> long {
      if (axis < 3 - Rank) return 0;
      const long index = grid.origins[axis] + position[axis] * grid.steps[axis] + offsets[axis];
      const long folded = is_checked(axis) ? fold_index(rule, index, grid.sizes[axis]) : index;
      is_outside |= folded != index;
      return folded * grid.strides[axis];
    };
    const long row = bytes_along(0) + bytes_along(1);
    const T* element = reinterpret_cast<const T*>(grid.data + row + bytes_along(2));
    if constexpr (std::is_scalar_v<T>) {
      const T value = *element;
      *into = rule == lambdajit_constant && is_outside ? *outside : value;
    } else {
      copy_element(into, element);
      if (rule == lambdajit_constant && is_outside) copy_element(into, outside);
    }
  }

  // Out of line, so that a lambda stays small enough to be inlined itself.
  [[gnu::noinline]] void read_near_edge(T* into, long z, long y, long x, long dz, long dy, long dx) const {
    const long position[] = {z, y, x}, offsets[] = {dz, dy, dx};
    read(into, position, offsets, [](int) { return true; });
  }
};

struct stencil_access;

}  // namespace detail

// Valid during one call of the lambda.
template <class T, int Rank>
class neighbourhood {
 public:
  // The element at these offsets from the position, the slowest axis first.
  template <class... Offsets>
  [[gnu::always_inline]] T operator()(Offsets... given) const {
    static_assert(sizeof...(Offsets) == Rank, "`at` takes one offset for each axis of the grid");
    static_assert((std::is_integral_v<Offsets> && ...), "the offsets of `at` are integers");
    const long padded[] = {0, 0, static_cast<long>(given)...};
    const long* offsets = padded + Rank - 1;
    detail::room_for<T> found;
    if (reader_ == nullptr) {
      lambdajit_tap(&found, place_, field_, sizeof(T), offsets[0], offsets[1], offsets[2]);
    } else if (((static_cast<long>(given) >= -margin_ && static_cast<long>(given) <= margin_) && ...)) {
      return *reinterpret_cast<const T*>(centre_ + offsets[0] * strides_[0] + offsets[1] * strides_[1] +
                                         offsets[2] * strides_[2]);
    } else {
      reader_->read_near_edge(&found.value, position_[0], position_[1], position_[2], offsets[0], offsets[1],
                              offsets[2]);
    }
    return found.value;
  }

  // The position along an axis of the grid.
  [[gnu::always_inline]] std::int64_t index(int axis) const {
    // No subscript that varies, which would keep this object in memory.
    return axis == Rank - 1 ? position_[2] : axis == Rank - 2 ? position_[1] : position_[0];
  }

 private:
  friend detail::stencil_access;
  neighbourhood() = default;

  long position_[3]{};
  // In ahead-of-time code. No edge is within the margin.
  const detail::input_reader<T, Rank>* reader_ = nullptr;
  const char* centre_ = nullptr;
  long strides_[3]{};
  long margin_ = 0;
  // In embedded code.
  const lambdajit_place* place_ = nullptr;
  long field_ = 0;
};

namespace detail {

struct stencil_access {
  // `grid` is a copy of the reader's, which no store can alias.
  template <class T, int Rank>
  [[gnu::always_inline]] static neighbourhood<T, Rank> direct(const input_reader<T, Rank>& reader,
                                                              const lambdajit_grid& grid, long z, long y,
                                                              long x, long margin) {
    neighbourhood<T, Rank> at = at_position<T, Rank>(z, y, x);
    at.reader_ = &reader;
    at.centre_ = address_of(grid, z, y, x);
    at.strides_[0] = grid.strides[0];
    at.strides_[1] = grid.strides[1];
    at.strides_[2] = grid.strides[2];
    at.margin_ = margin;
    return at;
  }

  template <class T, int Rank>
  [[gnu::always_inline]] static neighbourhood<T, Rank> embedded(const lambdajit_place* place, long z, long y,
                                                                long x, long field) {
    neighbourhood<T, Rank> at = at_position<T, Rank>(z, y, x);
    at.place_ = place;
    at.field_ = field;
    return at;
  }

 private:
  template <class T, int Rank>
  [[gnu::always_inline]] static neighbourhood<T, Rank> at_position(long z, long y, long x) {
    neighbourhood<T, Rank> at;
    at.position_[0] = z;
    at.position_[1] = y;
    at.position_[2] = x;
    return at;
  }
};

}  // namespace detail
}  // namespace lambdajit
