// sort, stable_sort and inplace_merge.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../detail/in_order.hpp"
#include "../detail/merge_in_place.hpp"

namespace lambdajit {
namespace detail {

template <sort_kind Kind>
struct sort_whole {
  static constexpr bool may_wait = true;
  template <class Context, class It, class Less = std::less<>>
  static void run(Context context, It first, It last, Less less = {}) {
    if constexpr (can_split<It>) {
      sort_range<Kind>(context, length(first, last), first, std::move(less));
    } else {
      in_order(context, why_not_split<It>(), first, last, [&] {
        sort_kernel<Kind, Context::policy != lambdajit_no_policy, It, Less>{first, std::move(less)}
            .run_in_order(length(first, last), nullptr);
      });
    }
  }
};

struct sort_adapter : sort_whole<sort_kind::unstable> {};
struct stable_sort_adapter : sort_whole<sort_kind::stable> {};

struct inplace_merge_adapter {
  template <class Context, class It, class Less = std::less<>>
  static void run(Context context, It first, It middle, It last, Less less = {}) {
    if constexpr (can_split<It>) {
      // With one run there is nothing to store.
      merge_range(context, middle == first || middle == last ? 0 : length(first, last), first,
                  std::move(less), middle == last ? 0 : length(first, middle));
    } else {
      in_order(context, why_not_split<It>(), first, last,
               [&] { std::inplace_merge(first, middle, last, std::move(less)); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::sort_adapter, detail::orders_one> sort{};
inline constexpr detail::algorithm<detail::stable_sort_adapter, detail::orders_one> stable_sort{};
inline constexpr detail::algorithm<detail::inplace_merge_adapter, detail::orders_around> inplace_merge{};

}  // namespace lambdajit
