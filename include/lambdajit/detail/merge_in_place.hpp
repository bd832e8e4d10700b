// Merges two sorted runs in place: by the sort skeleton, unless little has to move.
#pragma once

#include <algorithm>
#include <utility>

#include "../counting_iterator.hpp"
#include "sort.hpp"

namespace lambdajit::detail {

template <class Property>
std::int64_t first_without(std::int64_t low, std::int64_t high, Property property) {
  return *std::partition_point(counting_iterator(low), counting_iterator(high), property);
}

// The places [begin, end) that merging [0, middle) with [middle, count) can change.
template <class It, class Less>
std::pair<std::int64_t, std::int64_t> unsettled_by_merge(It first, std::int64_t middle, std::int64_t count,
                                                         Less& less) {
  const auto before = [&](std::int64_t a, std::int64_t b) {
    return static_cast<bool>(less(*advanced(first, a), *advanced(first, b)));
  };
  if (!before(middle, middle - 1)) return {middle, middle};
  return {first_without(0, middle - 1, [&](std::int64_t i) { return !before(middle, i); }),
          first_without(middle + 1, count, [&](std::int64_t i) { return before(i, middle - 1); })};
}

// Finds the place of each element of the shorter run by bisection, and moves what lies between in one go.
// False if there is no memory for that run.
template <class It, class Less>
bool merge_few(It first, std::int64_t middle, std::int64_t count, Less& less) {
  const auto at = [&](std::int64_t i) { return advanced(first, i); };
  const bool is_second_shorter = count - middle < middle;
  const std::int64_t few = is_second_shorter ? count - middle : middle;
  const spare_room<value_t<It>> room(few);
  if (room.data == nullptr) return false;
  std::uninitialized_move_n(at(is_second_shorter ? middle : 0), few, room.data);
  for (std::int64_t left = few; left > 0; --left) {
    value_t<It>& next = room.data[is_second_shorter ? left - 1 : few - left];
    const std::int64_t border = middle;
    if (is_second_shorter) {
      middle =
          first_without(0, border, [&](std::int64_t i) { return !static_cast<bool>(less(next, *at(i))); });
      std::move_backward(at(middle), at(border), at(border + left));
      *at(middle + left - 1) = std::move(next);
    } else {
      middle =
          first_without(border, count, [&](std::int64_t i) { return static_cast<bool>(less(*at(i), next)); });
      *std::move(at(border), at(middle), at(border - left)) = std::move(next);
    }
  }
  std::destroy_n(room.data, few);
  return true;
}

// `middle` is the length of the first run.
template <class Context, class First, class Function>
void merge_range(Context context, std::int64_t count, First first, Function function, std::int64_t middle) {
  constexpr bool has_policy = Context::policy != lambdajit_no_policy;
  using kernel_type = sort_kernel<sort_kind::merge, has_policy, First, Function>;
  constexpr bool is_free =
      has_policy || (is_contiguous<First>() && is_order_of_integers<value_t<First>, Function>);
  std::int64_t begin = 0;
  bool is_for_library = false;
  if (count != 0 && may_take_short_cut<Context, kernel_type, First, Function>()) {
    if constexpr (is_free || is_built_in<Function, First>) {
      const auto unsettled =
          run_user_code<Context>([&] { return detail::unsettled_by_merge(first, middle, count, function); });
      const std::int64_t width = unsettled.second - unsettled.first;
      if constexpr (is_free) {
        begin = unsettled.first, count = width, middle -= begin;
      } else {  // Nothing is cut off, since with a NaN the library's result would be another.
        is_for_library = width <= count / 2;
      }
    }
    if constexpr (is_free && std::is_same_v<reference_t<First>, value_t<First>&>) {
      const auto by_bisection = [&] {
        return detail::merge_few(advanced(first, begin), middle, count, function);
      };
      if (count != 0 && std::min(middle, count - middle) <= count / 64 &&
          run_user_code<Context>(by_bisection))
        return;
    }
    // The library copies only the shorter run, and stops once that is placed. The kernel copies both, twice.
    is_for_library = is_for_library || std::min(middle, count - middle) <= count / 16;
  }
  kernel_type kernel{advanced(first, begin), std::move(function)};
  if (is_for_library) return run_user_code<Context>([&] { kernel.run_in_library(count, &middle); });
  launch(context, kernel, count, count, &middle);
}

}  // namespace lambdajit::detail
