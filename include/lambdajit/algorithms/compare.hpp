// mismatch, equal and lexicographical_compare.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../detail/in_order.hpp"
#include "../detail/search.hpp"
#include "../detail/trivial.hpp"

namespace lambdajit {
namespace detail {

// `Finder` if the call only compares bytes.
template <class Finder, class Op, class Default, class It, class It2>
using for_bytes =
    std::conditional_t<compares_as_bytes<It, It2>() && std::is_same_v<Op, Default>, Finder, one_by_one>;

// With no end given, a sequential call gets by with a second range that stops at the first difference.
template <class Context>
inline constexpr std::uint32_t without_second_end =
    is_vouched<Context> ? 0 : std::uint32_t{lambdajit_call_open_ended};

// The first place where the ranges differ, or `count`.
template <std::uint32_t Flags, class Context, class It, class It2, class Equal>
std::int64_t find_difference(Context context, std::int64_t count, It first, It2 first2, Equal equal) {
  using finder =
      std::conditional_t<Flags == 0, for_bytes<by_blocks_of_bytes, Equal, std::equal_to<>, It, It2>,
                         one_by_one>;
  return find_first<Flags, finder>(context, count, first, first2, negated<It, It2>(std::move(equal)));
}

struct mismatch_adapter {
  template <std::uint32_t Flags, class Context, class It, class It2, class Equal>
  static std::pair<It, It2> among(Context context, std::int64_t count, It first, It2 first2, Equal equal) {
    const std::int64_t found = find_difference<Flags>(context, count, first, first2, std::move(equal));
    return {advanced(first, found), advanced(first2, found)};
  }

  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static std::pair<It, It2> run(Context context, It first, It last, It2 first2, Equal equal = {}) {
    if constexpr (is_trivial_call<Context, It, It2> && std::is_same_v<Equal, std::equal_to<>>) {
      if (is_unwatched()) return std::mismatch(first, last, first2);
    }
    if constexpr (can_jump<It> && can_jump<It2>) {
      return among<without_second_end<Context>>(context, length(first, last), first, first2,
                                                std::move(equal));
    } else {
      return in_order(context, why_not_split<It, It2>(), first, last,
                      [&] { return std::mismatch(first, last, first2, std::move(equal)); });
    }
  }

  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static std::pair<It, It2> run(Context context, It first, It last, It2 first2, It2 last2, Equal equal = {}) {
    if constexpr (is_trivial_call<Context, It, It2> && std::is_same_v<Equal, std::equal_to<>>) {
      if (is_unwatched()) return std::mismatch(first, last, first2, last2);
    }
    if constexpr (can_jump<It> && can_jump<It2>) {
      const std::int64_t count = std::min(length(first, last), length(first2, last2));
      return among<0>(context, count, first, first2, std::move(equal));
    } else {
      return in_order(context, why_not_split<It, It2>(), first, last,
                      [&] { return std::mismatch(first, last, first2, last2, std::move(equal)); });
    }
  }
};

struct equal_adapter {
  template <std::uint32_t Flags, class Context, class It, class It2, class Equal>
  static bool among(Context context, std::int64_t count, It first, It2 first2, Equal equal) {
    return find_difference<Flags>(context, count, first, first2, std::move(equal)) == count;
  }

  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static bool run(Context context, It first, It last, It2 first2, Equal equal = {}) {
    if constexpr (is_trivial_call<Context, It, It2> && std::is_same_v<Equal, std::equal_to<>>) {
      if (is_unwatched()) return std::equal(first, last, first2);
    }
    if constexpr (can_jump<It> && can_jump<It2>) {
      return among<without_second_end<Context>>(context, length(first, last), first, first2,
                                                std::move(equal));
    } else {
      return mismatch_adapter::run(context, first, last, first2, std::move(equal)).first == last;
    }
  }

  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static bool run(Context context, It first, It last, It2 first2, It2 last2, Equal equal = {}) {
    if constexpr (is_trivial_call<Context, It, It2> && std::is_same_v<Equal, std::equal_to<>>) {
      if (is_unwatched()) return std::equal(first, last, first2, last2);
    }
    if constexpr (can_jump<It> && can_jump<It2>) {
      if (length(first, last) == length(first2, last2))
        return among<0>(context, length(first, last), first, first2, std::move(equal));
      return in_order(context, "the lengths differ, so no element is compared", 0, [] { return false; });
    } else {
      return in_order(context, why_not_split<It, It2>(), first, last,
                      [&] { return std::equal(first, last, first2, last2, std::move(equal)); });
    }
  }
};

struct lexicographical_compare_adapter {
  template <class Context, class It, class It2, class Less = std::less<>>
  static bool run(Context context, It first, It last, It2 first2, It2 last2, Less less = {}) {
    if constexpr (is_trivial_call<Context, It, It2> && std::is_same_v<Less, std::less<>>) {
      if (is_unwatched()) return std::lexicographical_compare(first, last, first2, last2);
    }
    if constexpr (may_reorder<Context, Less, It, It2> && std::is_copy_constructible_v<Less>) {
      const std::int64_t count = std::min(length(first, last), length(first2, last2));
      const auto differ = [](auto& before, auto&& a, auto&& b) { return before(a, b) || before(b, a); };
      using finder = for_bytes<by_blocks_of_bytes, Less, std::less<>, It, It2>;
      const std::int64_t found = find_first<0, finder>(
          context, count, first, first2, wrap<reference_t<It>&, reference_t<It2>&>(less, differ));
      if (found == count) return count < length(first2, last2);
      return run_user_code<Context>(
          [&] { return static_cast<bool>(less(*advanced(first, found), *advanced(first2, found))); });
    } else {
      return in_order(context, why_not_reorder<Context, It, It2>(), first, last, [&] {
        return std::lexicographical_compare(first, last, first2, last2, std::move(less));
      });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::mismatch_adapter, detail::matches_two> mismatch{};
inline constexpr detail::algorithm<detail::equal_adapter, detail::matches_two> equal{};
inline constexpr detail::algorithm<detail::lexicographical_compare_adapter, detail::orders_two>
    lexicographical_compare{};

}  // namespace lambdajit
