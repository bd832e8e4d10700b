// min_element, max_element and minmax_element.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../detail/extremes.hpp"
#include "../detail/in_order.hpp"

namespace lambdajit {
namespace detail {

template <std::uint32_t Flags>
struct extreme_element {
  template <class Context, class It, class Less = std::less<>>
  static auto run(Context context, It first, It last, Less less = {}) {
    if constexpr (can_jump<It>) {
      const extreme_places found = find_extremes<Flags>(context, length(first, last), first, std::move(less));
      const std::pair<It, It> both{advanced(first, found.least), advanced(first, found.greatest)};
      if constexpr (Flags == lambdajit_call_least) {
        return both.first;
      } else if constexpr (Flags == lambdajit_call_greatest) {
        return both.second;
      } else {
        return both;
      }
    } else {
      return in_order(context, why_not_split<It>(), first, last, [&] {
        if constexpr (Flags == lambdajit_call_least) {
          return std::min_element(first, last, std::move(less));
        } else if constexpr (Flags == lambdajit_call_greatest) {
          return std::max_element(first, last, std::move(less));
        } else {
          return std::minmax_element(first, last, std::move(less));
        }
      });
    }
  }
};

struct min_element_adapter : extreme_element<lambdajit_call_least> {};
struct max_element_adapter : extreme_element<lambdajit_call_greatest> {};
struct minmax_element_adapter : extreme_element<lambdajit_call_least | lambdajit_call_greatest> {};

}  // namespace detail

inline constexpr detail::algorithm<detail::min_element_adapter, detail::orders_one> min_element{};
inline constexpr detail::algorithm<detail::max_element_adapter, detail::orders_one> max_element{};
inline constexpr detail::algorithm<detail::minmax_element_adapter, detail::orders_one> minmax_element{};

}  // namespace lambdajit
