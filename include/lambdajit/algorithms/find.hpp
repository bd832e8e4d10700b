// Searches that test one element at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "../detail/callables.hpp"
#include "../detail/in_order.hpp"
#include "../detail/search.hpp"

namespace lambdajit {
namespace detail {

struct find_if_adapter {
  template <class Context, class It, class Predicate>
  static It run(Context context, It first, It last, Predicate predicate) {
    if constexpr (can_jump<It>) {
      return advanced(first, find_first(context, length(first, last), first, none{}, std::move(predicate)));
    } else {
      return in_order(context, why_not_split<It>(), first, last,
                      [&] { return std::find_if(first, last, std::move(predicate)); });
    }
  }
};

struct find_if_not_adapter {
  template <class Context, class It, class Predicate>
  static It run(Context context, It first, It last, Predicate predicate) {
    return find_if_adapter::run(context, first, last, negated<It>(std::move(predicate)));
  }
};

template <class It, class T>
constexpr bool seeks_byte() {
  if constexpr (is_contiguous<It>()) {
    using byte = value_t<It>;
    if (std::is_same_v<byte, std::byte>) return std::is_same_v<T, std::byte>;
    return std::is_integral_v<byte> && sizeof(byte) == 1 && std::is_integral_v<T>;
  }
  return false;
}

struct find_adapter {
  template <class Context, class It, class T>
  static It run(Context context, It first, It last, const T& value) {
    if constexpr (seeks_byte<It, T>()) {
      return advanced(first, find_first<0, by_memchr>(context, length(first, last), first, none{},
                                                      equals<held_value<T>>(value)));
    } else {
      return find_if_adapter::run(context, first, last, equals<held_value<T>>(value));
    }
  }
};

template <class Find, bool AnswerIfFound>
struct whether_found {
  static constexpr bool may_wait = true;
  template <class Context, class It, class Predicate>
  static bool run(Context context, It first, It last, Predicate predicate) {
    const bool found = Find::run(context, first, last, std::move(predicate)) != last;
    return found == AnswerIfFound;
  }
};

struct any_of_adapter : whether_found<find_if_adapter, true> {};
struct none_of_adapter : whether_found<find_if_adapter, false> {};
struct all_of_adapter : whether_found<find_if_not_adapter, false> {};

struct find_first_of_adapter {
  template <class Context, class It, class It2, class Equal = std::equal_to<>>
  static It run(Context context, It first, It last, It2 first2, It2 last2, Equal equal = {}) {
    const auto is_among = [first2, last2](auto& same, auto&& element) {
      for (It2 other = first2; other != last2; ++other) {
        if (same(element, *other)) return true;
      }
      return false;
    };
    auto test = wrap<reference_t<It>&, reference_t<It2>>(std::move(equal), is_among);
    if constexpr (can_jump<It> && can_jump<It2> && is_built_in<Equal, It, It2>) {
      constexpr std::int64_t cheap_comparisons = 8192;
      return advanced(first, find_first(context, length(first, last), first, none{}, std::move(test),
                                        cheap_comparisons / (length(first2, last2) + 1)));
    } else {
      return find_if_adapter::run(context, first, last, std::move(test));
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::find_adapter, detail::seeks_value> find{};
inline constexpr detail::algorithm<detail::find_if_adapter, detail::tests_each> find_if{};
inline constexpr detail::algorithm<detail::find_if_not_adapter, detail::tests_each> find_if_not{};
inline constexpr detail::algorithm<detail::find_first_of_adapter, detail::matches_two> find_first_of{};
inline constexpr detail::algorithm<detail::all_of_adapter, detail::tests_each> all_of{};
inline constexpr detail::algorithm<detail::any_of_adapter, detail::tests_each> any_of{};
inline constexpr detail::algorithm<detail::none_of_adapter, detail::tests_each> none_of{};

}  // namespace lambdajit
