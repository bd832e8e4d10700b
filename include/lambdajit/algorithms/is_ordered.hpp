// Searches for the place where an order ends: adjacent_find, is_sorted, is_heap and is_partitioned.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../counting_iterator.hpp"
#include "find.hpp"

namespace lambdajit {
namespace detail {

struct adjacent_find_adapter {
  template <class Context, class It, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, Equal equal = {}) {
    if constexpr (can_jump<It>) {
      const It second = advanced(first, first == last ? 0 : 1);
      const std::int64_t pairs = length(second, last);
      const std::int64_t found = find_first(context, pairs, first, second, std::move(equal));
      return found == pairs ? last : advanced(first, found);
    } else {
      return in_order(context, why_not_split<It>(), first, last,
                      [&] { return std::adjacent_find(first, last, std::move(equal)); });
    }
  }
};

struct is_sorted_until_adapter {
  template <class Context, class It, class Less = std::less<>>
  static It run(Context context, It first, It last, Less less = {}) {
    if constexpr (can_jump<It>) {
      const It second = advanced(first, first == last ? 0 : 1);
      return advanced(second, find_first(context, length(second, last), second, first, std::move(less)));
    } else {
      return in_order(context, why_not_split<It>(), first, last,
                      [&] { return std::is_sorted_until(first, last, std::move(less)); });
    }
  }
};

struct is_heap_until_adapter {
  template <class Context, class It, class Less = std::less<>>
  static It run(Context context, It first, It last, Less less = {}) {
    const It second = advanced(first, first == last ? 0 : 1);
    const auto above_parent = [first](auto& before, std::uint64_t i, auto&& child) {
      return static_cast<bool>(
          before(*advanced(first, static_cast<std::int64_t>(i / 2)), std::forward<decltype(child)>(child)));
    };
    return advanced(second,
                    find_first(context, length(second, last), counting_iterator<std::uint64_t>(0), second,
                               wrap<reference_t<It>, reference_t<It>>(std::move(less), above_parent)));
  }
};

template <class Until>
struct holds_throughout {
  template <class Context, class It, class Less = std::less<>>
  static bool run(Context context, It first, It last, Less less = {}) {
    return Until::run(context, first, last, std::move(less)) == last;
  }
};

struct is_sorted_adapter : holds_throughout<is_sorted_until_adapter> {};
struct is_heap_adapter : holds_throughout<is_heap_until_adapter> {};

struct is_partitioned_adapter {
  template <class Context, class It, class Predicate>
  static bool run(Context context, It first, It last, Predicate predicate) {
    if constexpr (can_jump<It> && std::is_copy_constructible_v<Predicate> &&
                  (is_vouched<Context> || is_callable_on<const Predicate, It, none>())) {
      bool holds = true;
      run_in_parts(context, length(first, last), [&](Context part) {
        const It border = find_if_not_adapter::run(part, first, last, for_first_loop<Context>(predicate));
        if (border != last) holds = none_of_adapter::run(part, advanced(border, 1), last, predicate);
      });
      return holds;
    } else {
      return in_order(context, why_not_reorder<Context, It>(), first, last,
                      [&] { return std::is_partitioned(first, last, std::move(predicate)); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::adjacent_find_adapter, detail::matches_neighbours> adjacent_find{};
inline constexpr detail::algorithm<detail::is_sorted_adapter, detail::orders_one> is_sorted{};
inline constexpr detail::algorithm<detail::is_sorted_until_adapter, detail::orders_one> is_sorted_until{};
inline constexpr detail::algorithm<detail::is_heap_adapter, detail::orders_one> is_heap{};
inline constexpr detail::algorithm<detail::is_heap_until_adapter, detail::orders_one> is_heap_until{};
inline constexpr detail::algorithm<detail::is_partitioned_adapter, detail::tests_each> is_partitioned{};

}  // namespace lambdajit
