// Searches for a run of elements: search, find_end and search_n.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../counting_iterator.hpp"
#include "../detail/in_order.hpp"
#include "../detail/search.hpp"
#include "compare.hpp"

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

// One step would have to go along the whole of a long pattern. So this seeks its first element, and shares out
// the comparison of the rest, until there have been too many false starts.
template <class Context, class It, class It2, class Equal>
It find_long_pattern(Context context, It first, It last, It2 pattern, std::int64_t size, Equal equal) {
  constexpr int most_false_starts = 8;
  const auto starts_pattern = [pattern](auto& same, auto&& element) {
    return static_cast<bool>(same(std::forward<decltype(element)>(element), *advanced(pattern, 0)));
  };
  const std::int64_t count = length(first, last), places = count - size + 1;
  std::int64_t at = 0;
  run_in_parts(context, count, [&](Context part) {
    for (int round = 0; round < most_false_starts; ++round, ++at) {
      at += find_first(part, places - at, advanced(first, at), none{},
                       wrap<reference_t<It>, reference_t<It2>>(equal, starts_pattern));
      if (at == places || equal_adapter::among<0>(part, size, advanced(first, at), pattern, equal)) return;
    }
    at = length(first, find_pattern<false>(part, advanced(first, at), last, pattern, size, equal));
  });
  return at < places ? advanced(first, at) : last;
}

struct search_adapter {
  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, It2 first2, It2 last2, Equal equal = {}) {
    if constexpr (may_reorder<Context, Equal, It, It2>) {
      const std::int64_t size = length(first2, last2);
      if constexpr (std::is_copy_constructible_v<Equal>) {
        constexpr std::int64_t long_pattern = 1024;
        if (size >= long_pattern && size <= length(first, last))
          return find_long_pattern(context, first, last, first2, size, std::move(equal));
      }
      return find_pattern<false>(context, first, last, first2, size, std::move(equal));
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

// A run of `size` elements holds the last of some block of `size`, so a step looks first at that one alone.
template <class Context, class It, class T, class Equal>
It find_run(Context context, It first, It last, std::int64_t size, const T& value, Equal equal) {
  const std::int64_t count = length(first, last);
  const auto ends_in_run = [first, count, size, &value](auto& same, std::int64_t block) {
    const std::int64_t end = block * size + size - 1;
    std::int64_t run = 0;
    while (run < size && same(*advanced(first, end - run), value)) ++run;
    if (run == 0) return false;
    for (std::int64_t k = 1; k < size; ++k, ++run) {
      if (run == size || end + k >= count || !same(*advanced(first, end + k), value)) break;
    }
    return run == size;
  };
  const auto differs = [first, &value](auto& same, std::int64_t minus_place) {
    return !same(*advanced(first, -minus_place), value);
  };
  std::int64_t at = size == 0 ? 0 : count;
  run_in_parts(context, count, [&](Context part) {
    const std::int64_t blocks = size == 0 ? 0 : count / size;
    const std::int64_t block = find_first(part, blocks, counting_iterator<std::int64_t>(0), none{},
                                          wrap<reference_t<It>, const T&>(equal, ends_in_run));
    if (block == blocks) return;
    const std::int64_t end = block * size + size - 1;
    at = end - find_first(part, size - 1, counting_iterator<std::int64_t>(1 - end), none{},
                          wrap<reference_t<It>, const T&>(equal, differs));
  });
  return advanced(first, at);
}

struct search_n_adapter {
  template <class Context, class It, class Size, class T, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, Size count, const T& value, Equal equal = {}) {
    if constexpr (may_reorder<Context, Equal, It, const T*> && std::is_copy_constructible_v<Equal>) {
      return find_run(context, first, last, at_least_zero(count), value, std::move(equal));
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
