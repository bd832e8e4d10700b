// for_each_index: a loop nest of one to three extents, the slowest first.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../counting_iterator.hpp"
#include "../detail/map.hpp"

namespace lambdajit {
namespace detail {

// A step is a flat index, which the runtime turns back into rows. Ahead-of-time code walks the rows itself.
template <class Index, int Rank, class Function>
struct index_kernel {
  std::int64_t rows;  // In one plane.
  std::int64_t columns;
  Function function;

  void visit(std::int64_t row, std::int64_t column) {
    if constexpr (Rank == 2) {
      static_cast<void>(function(static_cast<Index>(row), static_cast<Index>(column)));
    } else {
      static_cast<void>(function(static_cast<Index>(row / rows), static_cast<Index>(row % rows),
                                 static_cast<Index>(column)));
    }
  }

  void step(std::int64_t i, void*, void*) { visit(i / columns, i % columns); }

  void run(std::int64_t begin, std::int64_t end, void*, bool) {
    if (begin == end) return;
    const std::int64_t width = columns;
    for (std::int64_t row = begin / width; row * width < end; ++row) {
      const std::int64_t stop = std::min(width, end - row * width);
      for (std::int64_t column = at_least_zero(begin - row * width); column < stop; ++column)
        visit(row, column);
    }
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_map;
  static constexpr std::uint32_t call_flags = 0;
  static constexpr const char* not_embedded = nullptr;
  static constexpr bool changes_itself =
      !std::conditional_t<Rank == 2, std::is_invocable<const Function&, Index, Index>,
                          std::is_invocable<const Function&, Index, Index, Index>>::value;
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<index_kernel, &index_kernel::step>}, {}};
};

struct for_each_index_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class Count, class Function>
  static void run(Context context, Count count, Function function) {
    map(context, extent(count), counting_iterator<Count>(0), none{}, none{}, std::move(function));
  }

  template <class Context, class Rows, class Columns, class Function>
  static void run(Context context, Rows rows, Columns columns, Function function) {
    visit<std::common_type_t<Rows, Columns>, 2>(context, 1, extent(rows), extent(columns),
                                                std::move(function));
  }

  template <class Context, class Planes, class Rows, class Columns, class Function>
  static void run(Context context, Planes planes, Rows rows, Columns columns, Function function) {
    visit<std::common_type_t<Planes, Rows, Columns>, 3>(context, extent(planes), extent(rows),
                                                        extent(columns), std::move(function));
  }

 private:
  static constexpr const char* too_many = "for_each_index: the extents give 2^63 indices or more";

  template <class Size>
  static std::int64_t extent(Size size) {
    static_assert(std::is_integral_v<Size>, "the extents of for_each_index are integers");
    if (size > 0 && static_cast<std::int64_t>(size) < 0) fail(too_many);
    return at_least_zero(size);
  }

  template <class Index, int Rank, class Context, class Function>
  static void visit(Context context, std::int64_t planes, std::int64_t rows, std::int64_t columns,
                    Function function) {
    std::int64_t count = 0;
    if (planes != 0 &&
        (__builtin_mul_overflow(rows, columns, &count) || __builtin_mul_overflow(planes, count, &count))) {
      fail(too_many);
    }
    index_kernel<Index, Rank, Function> kernel{rows, columns, std::move(function)};
    launch(context, kernel, count, count);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::for_each_index_adapter> for_each_index{};

}  // namespace lambdajit
