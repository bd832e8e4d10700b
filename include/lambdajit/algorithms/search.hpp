// Searches for a run of elements: search, find_end and search_n.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../counting_iterator.hpp"
#include "../detail/in_order.hpp"
#include "../detail/search.hpp"

namespace lambdajit {
namespace detail {

// Tries each place where the pattern fits, from the front or from the back.
template <bool FromBack, class Context, class It, class It2, class Equal>
It find_pattern(Context context, It first, It last, It2 pattern, std::int64_t size, Equal equal) {
  const std::int64_t places = size == 0 ? 0 : at_least_zero(length(first, last) - size + 1);
  const It start = FromBack && places > 0 ? advanced(first, places - 1) : first;
  const auto matches = [start, pattern, size](auto& same, std::int64_t i) {
    for (std::int64_t k = 0; k < size; ++k) {
      if (!same(*advanced(start, (FromBack ? -i : i) + k), *advanced(pattern, k))) return false;
    }
    return true;
  };
  const std::int64_t found = find_first(context, places, counting_iterator<std::int64_t>(0), none{},
                                        wrap<reference_t<It>, reference_t<It2>>(std::move(equal), matches));
  if (size == 0) return FromBack ? last : first;
  return found == places ? last : advanced(start, FromBack ? -found : found);
}

struct search_adapter {
  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, It2 first2, It2 last2, Equal equal = {}) {
    if constexpr (may_reorder<Context, Equal, It, It2>) {
      return find_pattern<false>(context, first, last, first2, length(first2, last2), std::move(equal));
    } else {
      return in_order(context, why_not_reorder<Context, It, It2>(), first, last,
                      [&] { return std::search(first, last, first2, last2, std::move(equal)); });
    }
  }

  template <class It, class Searcher>
  static It run(context<lambdajit_no_policy> context, It first, It last, const Searcher& searcher) {
    return in_order(context, "a searcher runs its own algorithm", first, last,
                    [&] { return searcher(first, last).first; });
  }
};

struct find_end_adapter {
  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, It2 first2, It2 last2, Equal equal = {}) {
    if constexpr (may_reorder<Context, Equal, It, It2>) {
      return find_pattern<true>(context, first, last, first2, length(first2, last2), std::move(equal));
    } else {
      return in_order(context, why_not_reorder<Context, It, It2>(), first, last,
                      [&] { return std::find_end(first, last, first2, last2, std::move(equal)); });
    }
  }
};

struct search_n_adapter {
  template <class Context, class It, class Size, class T, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, Size count, const T& value, Equal equal = {}) {
    if constexpr (may_reorder<Context, Equal, It, const T*>) {
      const std::int64_t size = at_least_zero(count);
      const std::int64_t places = size == 0 ? 0 : at_least_zero(length(first, last) - size + 1);
      // Only the start of a run looks along it, which keeps the work linear.
      const auto starts_run = [first, size, &value](auto& same, std::int64_t i) {
        if (!same(*advanced(first, i), value) || (i > 0 && same(*advanced(first, i - 1), value)))
          return false;
        for (std::int64_t k = 1; k < size; ++k) {
          if (!same(*advanced(first, i + k), value)) return false;
        }
        return true;
      };
      const std::int64_t found = find_first(context, places, counting_iterator<std::int64_t>(0), none{},
                                            wrap<reference_t<It>, const T&>(std::move(equal), starts_run));
      return found == places && size != 0 ? last : advanced(first, found);
    } else {
      return in_order(context, why_not_reorder<Context, It>(), first, last,
                      [&] { return std::search_n(first, last, count, value, std::move(equal)); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::search_adapter, detail::matches_two> search{};
inline constexpr detail::algorithm<detail::find_end_adapter, detail::matches_two> find_end{};
inline constexpr detail::algorithm<detail::search_n_adapter,
                                   detail::one_range<detail::skips<detail::skips<detail::relates>>>>
    search_n{};

}  // namespace lambdajit
