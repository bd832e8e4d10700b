#pragma once

#include <algorithm>
#include <utility>

#include "../detail/deque_blocks.hpp"
#include "../detail/map.hpp"

namespace lambdajit {
namespace detail {

struct for_each_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class It, class Function>
  static auto run(Context context, It first, It last, Function function) {
    if constexpr (Context::policy == lambdajit_no_policy) {
      return visit(context, first, last, std::move(function));
    } else {
      visit(context, first, last, std::move(function));
    }
  }

  template <class Context, class It, class Function>
  static Function visit(Context context, It first, It last, Function function) {
    if constexpr (is_segmented<It> && Context::policy == lambdajit_no_policy) {
      return detail::for_each_in_blocks(context, first, length(first, last), std::move(function));
    } else if constexpr (can_split<It>) {
      return map(context, length(first, last), first, none{}, none{}, std::move(function));
    } else {
      return run_in_order(
          context, why_not_split<It>(), [&] { return length(first, last); },
          [&] { return std::for_each(first, last, std::move(function)); });
    }
  }
};

struct for_each_n_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class It, class Size, class Function>
  static It run(Context context, It first, Size size, Function function) {
    const std::int64_t count = at_least_zero(size);
    if constexpr (can_split<It>) {
      map(context, count, first, none{}, none{}, std::move(function));
      return advanced(first, count);
    } else {
      return run_in_order(
          context, why_not_split<It>(), [&] { return count; },
          [&] { return std::for_each_n(first, size, std::move(function)); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::for_each_adapter, detail::tests_each> for_each{};
inline constexpr detail::algorithm<detail::for_each_n_adapter> for_each_n{};

}  // namespace lambdajit
