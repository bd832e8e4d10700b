#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "../detail/callables.hpp"
#include "../detail/fold.hpp"
#include "../detail/reduce.hpp"

namespace lambdajit {
namespace detail {

struct standard_count_if {
  static constexpr int group = 1;
  static constexpr std::uint32_t call_flags = lambdajit_call_predicate;
  template <class It, class T, class Predicate>
  static T run(It first, It last, none, T total, none, Predicate& predicate) {
    return total + std::count_if(first, last, std::ref(predicate));
  }
};

struct count_if_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class It, class Predicate>
  static difference_t<It> run(Context context, It first, It last, Predicate predicate) {
    using count_type = difference_t<It>;
    if constexpr (Context::unordered && can_jump<It>) {
      auto one_if = wrap<reference_t<It>>(std::move(predicate), [](auto& test, auto&& element) {
        return test(std::forward<decltype(element)>(element)) ? count_type{1} : count_type{0};
      });
      return generalised_sum<lambdajit_call_predicate>(context, first, last, none{}, count_type{0},
                                                       std::plus<count_type>{}, std::move(one_if));
    } else {
      return fold<standard_count_if>(context, first, last, none{}, count_type{0}, none{},
                                     std::move(predicate));
    }
  }
};

struct count_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class It, class T>
  static difference_t<It> run(Context context, It first, It last, const T& value) {
    return count_if_adapter::run(context, first, last, equals<held_value<T>>(value));
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::count_adapter, detail::seeks_value> count{};
inline constexpr detail::algorithm<detail::count_if_adapter, detail::tests_each> count_if{};

}  // namespace lambdajit
