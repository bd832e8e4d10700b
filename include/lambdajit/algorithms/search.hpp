// Searches for a run of elements: search, find_end and search_n.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../counting_iterator.hpp"
#include "../detail/candidates.hpp"
#include "../detail/in_order.hpp"
#include "compare.hpp"

namespace lambdajit {
namespace detail {

// Each stage of these searches has its own copy of the predicate.
template <class Context, class Equal, class... Its>
inline constexpr bool can_seek_run =
    may_reorder<Context, Equal, Its...> && std::is_copy_constructible_v<Equal>;

// From this length on, a comparison or a search gains from a kernel of its own.
inline constexpr std::int64_t long_stretch = 2048;

// The library tries so many places first, so that an early match pays for nothing else.
inline constexpr std::int64_t early_places = 256;

// Step i is the i-th place where the pattern fits, from the front or from the back.
template <bool FromBack, class Context, class It, class It2, class Equal>
It find_pattern(Context context, It first, It last, It2 pattern, std::int64_t size, Equal equal) {
  const std::int64_t count = length(first, last);
  const std::int64_t places = size == 0 ? 0 : at_least_zero(count - size + 1);
  const auto place = [start = FromBack && places > 0 ? advanced(first, places - 1) : first](
                         std::int64_t i, std::int64_t k = 0) {
    return advanced(start, (FromBack ? -i : i) + k);
  };
  // The runtime reads ahead, and so vectorises, only in a range that it walks forwards.
  const auto starts = std::get<FromBack>(std::pair(first, counting_iterator<std::int64_t>(0)));
  const auto starts_alike = [place, pattern](auto& same, auto&& start) {
    if constexpr (FromBack) {
      return static_cast<bool>(same(*place(start), *advanced(pattern, 0)));
    } else {
      static_cast<void>(place);
      return static_cast<bool>(same(std::forward<decltype(start)>(start), *advanced(pattern, 0)));
    }
  };
  const auto matches = [place, pattern, size](auto& same, std::int64_t i) {
    for (std::int64_t k = 0; k < size; ++k) {
      if (!same(*place(i, k), *advanced(pattern, k))) return false;
    }
    return true;
  };
  const auto on_host = [&](std::int64_t begin, std::int64_t end) {
    auto test = wrap<reference_t<It>, reference_t<It2>>(equal, starts_alike);
    for (;; ++begin) {
      begin += one_by_one::find(advanced(starts, begin), none{}, end - begin, test);
      if (begin == end || matches(test.function, begin)) return begin;
    }
  };
  std::int64_t found = 0;
  run_in_parts(context, count, [&](Context part) {
    found = detail::find_by_candidates(
        part, places, starts, wrap<reference_t<It>, reference_t<It2>>(equal, starts_alike),
        [&](std::int64_t i) { return find_difference<0>(part, size, place(i), pattern, equal) == size; },
        wrap<reference_t<It>, reference_t<It2>>(equal, matches), on_host,
        size >= long_stretch || (!FromBack && places >= long_stretch));
  });
  if (size == 0) return FromBack ? last : first;
  return found == places ? last : place(found);
}

struct search_adapter {
  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, It2 first2, It2 last2, Equal equal = {}) {
    if constexpr (can_seek_run<Context, Equal, It, It2>) {
      if (is_built_in<Equal, It, It2> && length(first2, last2) < long_stretch && may_use_library<It, It2>()) {
        const It end = advanced(first, std::min(length(first, last), early_places + length(first2, last2)));
        if (const It found = std::search(first, end, first2, last2, equal); found != end || end == last)
          return found;
        first = advanced(first, early_places);
      }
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
    if constexpr (can_seek_run<Context, Equal, It, It2>) {
      It end = last;
      if (is_built_in<Equal, It, It2> && length(first2, last2) < long_stretch && may_use_library<It, It2>()) {
        const It start = advanced(last, -std::min(length(first, last), early_places + length(first2, last2)));
        if (const It found = std::find_end(start, last, first2, last2, equal);
            found != last || start == first)
          return found;
        end = advanced(last, -early_places);
      }
      const It found =
          find_pattern<true>(context, first, end, first2, length(first2, last2), std::move(equal));
      return found == end ? last : found;
    } else {
      return in_order(context, why_not_reorder<Context, It, It2>(), first, last,
                      [&] { return std::find_end(first, last, first2, last2, std::move(equal)); });
    }
  }
};

// A run of `size` elements holds the last of some block of `size`. Step i asks whether that is block i.
template <class Context, class It, class T, class Equal>
It find_run(Context context, It first, It last, std::int64_t size, const T& value, Equal equal) {
  using places = counting_iterator<std::int64_t>;
  const std::int64_t count = length(first, last), blocks = size == 0 ? 0 : count / size;
  const auto with_equal = [&](auto rule) { return wrap<reference_t<It>, const T&>(equal, rule); };
  const auto is_value = [first, sought = equal_to_value<held_value<T>>{value}](auto& same,
                                                                               std::int64_t place) {
    return static_cast<bool>(same(*advanced(first, place), sought.value));
  };
  const auto ends_in_value = [is_value, size](auto& same, std::int64_t block) {
    return is_value(same, block * size + size - 1);
  };
  const auto ends_in_run = [is_value, count, size](auto& same, std::int64_t block) {
    const std::int64_t end = block * size + size - 1;
    std::int64_t run = 0;
    while (run < size && is_value(same, end - run)) ++run;
    if (run == 0) return false;
    for (std::int64_t k = 1; k < size; ++k, ++run) {
      if (run == size || end + k >= count || !is_value(same, end + k)) break;
    }
    return run == size;
  };
  const auto on_host = [&](std::int64_t begin, std::int64_t end) {
    auto test = with_equal(ends_in_run);
    while (begin < end && !test(begin)) ++begin;
    return begin;
  };
  const auto differs_at = [is_value](auto& same, std::int64_t place) { return !is_value(same, place); };
  const auto differs_at_minus = [is_value](auto& same, std::int64_t minus) {
    return !is_value(same, -minus);
  };

  std::int64_t start = 0;
  run_in_parts(context, count, [&](Context part) {
    std::int64_t measured = -1;
    const auto find_start = [&](std::int64_t block) {
      const std::int64_t end = block * size + size - 1;
      start = end;
      if (size > 1)
        start -= find_first(part, size - 1, places(1 - end), none{}, with_equal(differs_at_minus));
      measured = block;
    };
    const auto confirm = [&](std::int64_t block) {
      find_start(block);
      const std::int64_t next = block * size + size, missing = start + size - next;
      if (missing == 0 || start + size > count) return missing == 0;
      return find_first(part, missing, places(next), none{}, with_equal(differs_at)) == missing;
    };
    const std::int64_t found =
        detail::find_by_candidates(part, blocks, places(0), with_equal(ends_in_value), confirm,
                                   with_equal(ends_in_run), on_host, size >= long_stretch);
    if (found == blocks) {
      start = size == 0 ? 0 : count;
    } else if (found != measured) {
      find_start(found);
    }
  });
  return advanced(first, start);
}

struct search_n_adapter {
  template <class Context, class It, class Size, class T, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, Size count, const T& value, Equal equal = {}) {
    if constexpr (can_seek_run<Context, Equal, It, const T*>) {
      const std::int64_t size = at_least_zero(count);
      if (is_built_in<Equal, It, const T*> && (size < long_stretch || !is_vouched<Context>) &&
          may_use_library<It>()) {
        const It end = size == 0 || size > length(first, last) / early_places
                           ? last
                           : advanced(first, early_places * size);
        if (const It found = std::search_n(first, end, size, value, equal); found != end || end == last)
          return found;
        first = advanced(end, 1 - size);
      }
      return find_run(context, first, last, size, value, std::move(equal));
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
