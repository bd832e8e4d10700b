// Sorts and selections on one thread that stay in bounds, and keep every element, whatever the comparator
// answers. The library's own have loops that rely on it to stop them.
#pragma once

#include <algorithm>
#include <functional>

#include "iterators.hpp"

namespace lambdajit::detail {

inline constexpr std::int64_t short_run = 16;

template <class It, class Less>
void insertion_sort(It first, std::int64_t count, Less& less) {
  for (std::int64_t i = 1; i < count; ++i) {
    if (!less(*advanced(first, i), *advanced(first, i - 1))) continue;
    value_t<It> moving = std::move(*advanced(first, i));
    std::int64_t k = i;
    do {
      *advanced(first, k) = std::move(*advanced(first, k - 1));
    } while (--k > 0 && less(moving, *advanced(first, k - 1)));
    *advanced(first, k) = std::move(moving);
  }
}

// Around the median of three elements, whose place it gives. Equal elements go to both sides.
template <class It, class Less>
std::int64_t partition_around_median(It first, std::int64_t count, Less& less) {
  const auto at = [&](std::int64_t i) { return advanced(first, i); };
  const auto order = [&](std::int64_t a, std::int64_t b) {
    if (less(*at(b), *at(a))) std::iter_swap(at(a), at(b));
  };
  order(count / 2, 0), order(0, count - 1), order(count / 2, 0);
  std::int64_t low = 1, high = count - 1;
  for (;; std::iter_swap(at(low++), at(high--))) {
    while (low <= high && less(*at(low), *first)) ++low;
    while (low < high && less(*first, *at(high))) --high;
    if (low >= high) break;
  }
  if (low > 1) std::iter_swap(first, at(low - 1));
  return low - 1;
}

// With an `nth` that is not negative, it sorts only as far as `nth_element` must.
template <class It, class Less>
void bounded_sort(It first, std::int64_t count, Less& less, std::int64_t nth = -1, int rounds = 0) {
  for (; count > short_run; ++rounds) {
    if (rounds == 64) {  // The pivots are unlucky, or the comparator is no order.
      std::make_heap(first, advanced(first, count), std::ref(less));
      return std::sort_heap(first, advanced(first, count), std::ref(less));
    }
    const std::int64_t pivot = detail::partition_around_median(first, count, less);
    if (nth == pivot) return;
    if (nth < 0) detail::bounded_sort(advanced(first, pivot + 1), count - pivot - 1, less, nth, rounds + 1);
    if (nth > pivot) {
      first = advanced(first, pivot + 1), count -= pivot + 1, nth -= pivot + 1;
    } else {
      count = pivot;
    }
  }
  detail::insertion_sort(first, count, less);
}

}  // namespace lambdajit::detail
