// replace in its four forms.
#pragma once

#include <algorithm>
#include <utility>

#include "../detail/in_order.hpp"
#include "../detail/map.hpp"

namespace lambdajit {
namespace detail {

template <class Held>
struct replace_element {
  Held value;
  template <class Predicate, class Element>
  void operator()(Predicate& test, Element&& element) const {
    if (test(element)) std::forward<Element>(element) = value;
  }
  template <class Predicate, class Element, class Target>
  void operator()(Predicate& test, Element&& element, Target&& target) const {
    using T = std::remove_const_t<std::remove_reference_t<Held>>;
    if constexpr (std::is_arithmetic_v<T> && !std::is_volatile_v<T> && std::is_same_v<Target, T&> &&
                  std::is_same_v<const std::remove_reference_t<Element>, const T>) {
      // With both loaded, the choice needs no branch.
      const bool is_replaced = static_cast<bool>(test(element));
      const T replacement = value, kept = element;
      target = is_replaced ? replacement : kept;
    } else if (test(element)) {
      std::forward<Target>(target) = value;
    } else {
      std::forward<Target>(target) = std::forward<Element>(element);
    }
  }
};

struct replace_if_adapter {
  template <class Context, class It, class Predicate, class T>
  static void run(Context context, It first, It last, Predicate predicate, const T& value) {
    if constexpr (can_split<It>) {
      map<lambdajit_call_predicate>(
          context, length(first, last), first, none{}, none{},
          wrap<reference_t<It>&>(std::move(predicate), replace_element<held_value<T>>{value}));
    } else {
      in_order(context, why_not_split<It>(), first, last,
               [&] { std::replace_if(first, last, std::move(predicate), value); });
    }
  }
};

struct replace_adapter {
  template <class Context, class It, class Old, class T>
  static void run(Context context, It first, It last, const Old& old, const T& value) {
    replace_if_adapter::run(context, first, last, equals<watched_value<Context, Old>>(old), value);
  }
};

struct replace_copy_if_adapter {
  template <class Context, class In, class Out, class Predicate, class T>
  static Out run(Context context, In first, In last, Out result, Predicate predicate, const T& value) {
    if constexpr (can_jump<In> && can_split<Out>) {
      const std::int64_t count = length(first, last);
      map<lambdajit_call_predicate>(
          context, count, first, result, none{},
          wrap<reference_t<In>&>(std::move(predicate), replace_element<watched_value<Context, T>>{value}));
      return advanced(result, count);
    } else {
      return in_order(context, why_not_split<In, Out>(), first, last,
                      [&] { return std::replace_copy_if(first, last, result, std::move(predicate), value); });
    }
  }
};

struct replace_copy_adapter {
  template <class Context, class In, class Out, class Old, class T>
  static Out run(Context context, In first, In last, Out result, const Old& old, const T& value) {
    return replace_copy_if_adapter::run(context, first, last, result,
                                        equals<watched_value<Context, Old>>(old), value);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::replace_adapter,
                                   detail::source_range<detail::replaces<detail::seeks>>>
    replace{};
inline constexpr detail::algorithm<detail::replace_if_adapter,
                                   detail::source_range<detail::replaces<detail::applies>>>
    replace_if{};
inline constexpr detail::algorithm<detail::replace_copy_adapter,
                                   detail::source_range<detail::skips<detail::replaces<detail::seeks>>>>
    replace_copy{};
inline constexpr detail::algorithm<detail::replace_copy_if_adapter,
                                   detail::source_range<detail::skips<detail::replaces<detail::applies>>>>
    replace_copy_if{};

}  // namespace lambdajit
