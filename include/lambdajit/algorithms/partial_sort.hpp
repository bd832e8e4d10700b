// nth_element, partial_sort and partial_sort_copy.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "partition.hpp"
#include "sort.hpp"

namespace lambdajit {
namespace detail {

// Whether an element belongs before the pivot. Those that equal it do so only `with_equals`.
template <class It>
struct before_pivot {
  It pivot;
  bool with_equals;
  template <class Less, class Element>
  bool operator()(Less& less, Element&& element) const {
    return with_equals ? !static_cast<bool>(less(*pivot, element)) : static_cast<bool>(less(element, *pivot));
  }
};

// Brings to the front the element of a sample whose rank is nearest to that of the one sought.
template <class It, class Less>
void choose_pivot(It first, std::int64_t count, std::int64_t nth, Less& less) {
  constexpr std::int64_t samples = 255;
  constexpr std::int64_t margin = 8;  // Towards the middle, so that `nth` is likely on the smaller side.
  for (std::int64_t k = 1; k < samples; ++k)
    std::iter_swap(advanced(first, k), advanced(first, k * (count / samples)));
  const It pivot = advanced(first, nth * samples / count + (2 * nth < count ? margin : -margin));
  detail::bounded_sort(first, samples, less, length(first, pivot));
  std::iter_swap(first, pivot);
}

// Quickselect on the parallel partition. One thread finishes, and takes over if the pivots are unlucky.
template <class Context, class It, class Less>
void select_nth(Context context, It first, It nth, It last, Less& less) {
  constexpr std::int64_t smallest_round = 1000;
  constexpr int most_rounds = 16;
  if (nth == last) return;
  if (length(first, last) >= smallest_round && may_use_library<It>() &&
      run_user_code<Context>([&] { return detail::sort_if_monotonic(first, length(first, last), less); }))
    return;
  for (int round = 0; round < most_rounds && length(first, last) >= smallest_round; ++round) {
    const auto split = [&](It pivot, bool with_equals) {
      return partition_adapter::run(
          context, advanced(pivot, 1), last,
          wrap<reference_t<It>, reference_t<It>>(less, before_pivot<It>{pivot, with_equals}));
    };
    run_user_code<Context>(
        [&] { detail::choose_pivot(first, length(first, last), length(first, nth), less); });
    const It pivot = advanced(split(first, false), -1);
    if (pivot != first) run_user_code<Context>([&] { std::iter_swap(first, pivot); });
    if (length(pivot, nth) == 0) return;
    if (length(pivot, nth) < 0) {
      last = pivot;
    } else if (32 * length(first, pivot) >= length(first, last)) {
      first = advanced(pivot, 1);
    } else {  // So little was gained that many elements may equal the pivot.
      first = split(pivot, true);
      if (length(first, nth) < 0) return;
    }
  }
  run_user_code<Context>([&] { detail::bounded_sort(first, length(first, last), less, length(first, nth)); });
}

template <class Context, class Less, class... Its>
inline constexpr bool can_select_nth =
    is_vouched<Context> && can_split<Its...> && std::is_copy_constructible_v<Less>;

// Few elements ever enter so small a heap, so the library makes one pass with hardly a store.
inline bool is_for_heap(std::int64_t wanted, std::int64_t count) {
  return wanted <= std::max(count / 512, std::min<std::int64_t>(count / 8, 8)) && !is_watched();
}

struct nth_element_adapter {
  template <class Context, class It, class Less = std::less<>>
  static void run(Context context, It first, It nth, It last, Less less = {}) {
    if constexpr (can_select_nth<Context, Less, It>) {
      run_in_parts(context, length(first, last),
                   [&](Context part) { select_nth(part, first, nth, last, less); });
    } else {
      in_order(context, why_not_reorder<Context, It>(), first, last,
               [&] { std::nth_element(first, nth, last, std::move(less)); });
    }
  }
};

struct partial_sort_adapter {
  template <class Context, class It, class Less = std::less<>>
  static void run(Context context, It first, It middle, It last, Less less = {}) {
    if constexpr (can_select_nth<Context, Less, It>) {
      run_in_parts(context, length(first, last), [&](Context part) {
        if (middle == first) return;
        if (is_for_heap(length(first, middle), length(first, last)))
          return run_user_code<Context>([&] { std::partial_sort(first, middle, last, std::ref(less)); });
        select_nth(part, first, middle, last, less);
        sort_adapter::run(part, first, middle, less);
      });
    } else {
      in_order(context, why_not_reorder<Context, It>(), first, last,
               [&] { std::partial_sort(first, middle, last, std::move(less)); });
    }
  }
};

struct partial_sort_copy_adapter {
  template <class Context, class In, class Out, class Less = std::less<>>
  static Out run(Context context, In first, In last, Out result, Out result_last, Less less = {}) {
    using T = value_t<Out>;
    if constexpr (can_select_nth<Context, Less, In, Out> && std::is_constructible_v<T, reference_t<In>> &&
                  std::is_invocable_v<Less&, T&, T&>) {
      const std::int64_t count = length(first, last);
      const std::int64_t wanted = std::min(count, length(result, result_last));
      run_in_parts(context, count, [&](Context part) {
        if (wanted == 0) return;
        using copy_kernel = map_kernel<In, T*, none, construct_from_element<false>>;
        if (is_for_heap(wanted, count) && may_take_short_cut<Context, copy_kernel, In, Less>() &&
            may_take_short_cut<Context, sort_kernel<sort_kind::unstable, true, Out, Less>, Out, Less>()) {
          run_user_code<Context>(
              [&] { std::partial_sort_copy(first, last, result, result_last, std::ref(less)); });
          return;
        }
        if (wanted == count) {
          copy_adapter::run(part, first, last, result);
        } else {
          buffer<T> values(count);
          uninitialized_copy_adapter::run(part, first, last, values.begin());
          values.mark_filled();
          select_nth(part, values.begin(), values.begin() + wanted, values.end(), less);
          move_adapter::run(part, values.begin(), values.begin() + wanted, result);
        }
        sort_adapter::run(part, result, advanced(result, wanted), less);
      });
      return advanced(result, wanted);
    } else {
      return in_order(context, why_not_reorder<Context, In, Out>(), first, last, [&] {
        return std::partial_sort_copy(first, last, result, result_last, std::move(less));
      });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::nth_element_adapter, detail::orders_around> nth_element{};
inline constexpr detail::algorithm<detail::partial_sort_adapter, detail::orders_around> partial_sort{};
inline constexpr detail::algorithm<detail::partial_sort_copy_adapter, detail::orders_two> partial_sort_copy{};

}  // namespace lambdajit
