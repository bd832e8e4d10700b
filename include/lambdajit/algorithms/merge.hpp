// merge, includes and the set operations.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../detail/in_order.hpp"
#include "../detail/merge.hpp"
#include "../detail/short_cuts.hpp"
#include "../detail/sorted_pair.hpp"
#include "../detail/trivial.hpp"

namespace lambdajit {
namespace detail {

// Moving an element away would spoil another piece's search for its cut.
template <class Context, class It, class It2, class Out>
inline constexpr bool can_cut =
    is_vouched<Context> && can_split<It, It2, Out> && !std::is_rvalue_reference_v<reference_t<It>> &&
    !std::is_rvalue_reference_v<reference_t<It2>>;

template <class Context, class... Its>
constexpr const char* why_not_cut() {
  return is_vouched<Context> && can_split<Its...>
             ? "the elements are moved, so threads could not search among them"
             : why_not_reorder<Context, Its...>();
}

struct includes_adapter {
  template <class Context, class It, class It2, class Less = std::less<>>
  static bool run(Context context, It first, It last, It2 first2, It2 last2, Less less = {}) {
    if constexpr (is_vouched<Context> && can_split<It, It2>) {
      const auto in_library = [&](auto... ends) { return std::includes(ends..., as_argument(less)); };
      // An early miss wakes no thread.
      if (constexpr std::int64_t early = 512; length(first, last) > early && may_use_library<It, It2>()) {
        const bool misses = run_user_code<Context>([&] {
          for (std::int64_t k = 0; k < early && first2 != last2; ++k, (void)++first) {
            if (less(*first2, *first)) return true;
            if (!less(*first, *first2)) ++first2;
          }
          return false;
        });
        if (misses || first2 == last2) return !misses;
      }
      sorted_pair both(first, last, first2, last2, less);
      bool holds = true;
      run_in_pieces(
          context, both.size(), [&] { holds = in_library(first, last, first2, last2); },
          [&](int threads) {
            both.template cut_up<Context, true>(threads);
            for_each_piece(both.pieces(threads), threads, [&](std::int64_t piece) {
              if (!__atomic_load_n(&holds, __ATOMIC_RELAXED)) return;
              if (!both.on_piece(piece, in_library)) __atomic_store_n(&holds, false, __ATOMIC_RELAXED);
            });
          });
      return holds;
    } else {
      return in_order(context, why_not_reorder<Context, It, It2>(), first, last,
                      [&] { return std::includes(first, last, first2, last2, std::move(less)); });
    }
  }
};

template <class Operation>
struct set_operation {
  static constexpr bool keeps_all = false, keeps_first = false, keeps_second = false, keeps_common = false;
  static constexpr bool may_wait = true;

  template <class Context, class It, class It2, class Out, class Less = std::less<>>
  static Out run(Context context, It first, It last, It2 first2, It2 last2, Out result, Less less = {}) {
    if constexpr (can_cut<Context, It, It2, Out> || can_follow_library<Context, It, It2, Out, Less>()) {
      return advanced(result, merge_ranges<Operation>(context, first, length(first, last), first2,
                                                      length(first2, last2), result, std::move(less)));
    } else {
      return in_order(context, why_not_cut<Context, It, It2, Out>(), first, last, [&] {
        return Operation::in_library(first, last, first2, last2, result, std::ref(less));
      });
    }
  }
};

struct merge_adapter : set_operation<merge_adapter> {
  static constexpr bool keeps_all = true, keeps_second = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::merge(arguments...);
  }
};

struct set_union_adapter : set_operation<set_union_adapter> {
  static constexpr bool keeps_first = true, keeps_second = true, keeps_common = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_union(arguments...);
  }
};

struct set_intersection_adapter : set_operation<set_intersection_adapter> {
  static constexpr bool keeps_common = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_intersection(arguments...);
  }
};

struct set_difference_adapter : set_operation<set_difference_adapter> {
  static constexpr bool keeps_first = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_difference(arguments...);
  }
};

struct set_symmetric_difference_adapter : set_operation<set_symmetric_difference_adapter> {
  static constexpr bool keeps_first = true, keeps_second = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_symmetric_difference(arguments...);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::merge_adapter, detail::orders_two_into> merge{};
inline constexpr detail::algorithm<detail::includes_adapter, detail::orders_two> includes{};
inline constexpr detail::algorithm<detail::set_union_adapter, detail::orders_two_into> set_union{};
inline constexpr detail::algorithm<detail::set_intersection_adapter, detail::orders_two_into>
    set_intersection{};
inline constexpr detail::algorithm<detail::set_difference_adapter, detail::orders_two_into> set_difference{};
inline constexpr detail::algorithm<detail::set_symmetric_difference_adapter, detail::orders_two_into>
    set_symmetric_difference{};

}  // namespace lambdajit
