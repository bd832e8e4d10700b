// copy_if, and remove in its four forms.
#pragma once

#include <algorithm>
#include <utility>

#include "../counting_iterator.hpp"
#include "../detail/appending.hpp"
#include "../detail/callables.hpp"
#include "../detail/in_order.hpp"
#include "../detail/select.hpp"
#include "find.hpp"

namespace lambdajit {
namespace detail {

struct copy_if_adapter {
  static constexpr bool may_wait = true;

  template <class Context, class In, class Out, class Predicate>
  static Out run(Context context, In first, In last, Out result, Predicate predicate) {
    if constexpr (can_jump<In> && can_split<Out>) {
      return advanced(result, select(context, length(first, last), first, none{}, first, result, none{},
                                     std::move(predicate)));
    } else if constexpr (can_jump<In> && std::is_lvalue_reference_v<reference_t<In>> &&
                         can_append<Context, Out>) {
      detail::append(context, length(first, last), first, none{}, std::move(predicate),
                     appends_match<Out>{result});
      return result;
    } else {
      return in_order(context, why_not_split<In, Out>(), first, last,
                      [&] { return std::copy_if(first, last, result, std::move(predicate)); });
    }
  }
};

struct remove_copy_if_adapter {
  static constexpr bool may_wait = true;

  template <class Context, class In, class Out, class Predicate>
  static Out run(Context context, In first, In last, Out result, Predicate predicate) {
    return copy_if_adapter::run(context, first, last, result, negated<In>(std::move(predicate)));
  }
};

struct remove_copy_adapter {
  template <class Context, class In, class Out, class T>
  static Out run(Context context, In first, In last, Out result, const T& value) {
    return remove_copy_if_adapter::run(context, first, last, result,
                                       equals<watched_value<Context, T>>(value));
  }
};

struct remove_if_adapter {
  template <class Context, class It, class Predicate>
  static It run(Context context, It first, It last, Predicate predicate) {
    // Elements that are dear to move stay where they are as long as they can.
    constexpr bool can_look_first =
        std::is_copy_constructible_v<Predicate> && is_callable_on<const Predicate, It, none>();
    if constexpr (can_split<It> && is_vouched<Context> && (is_bitwise<value_t<It>> || !can_look_first)) {
      return advanced(first, select_in_place(context, length(first, last), first, none{}, first,
                                             negated<It>(std::move(predicate))));
    } else if constexpr (can_split<It> && can_look_first) {
      // Nothing before the first match is stored, and no element is tested twice.
      const auto stays = [](auto& goes, std::int64_t i, auto&& element) {
        return i != 0 && !static_cast<bool>(goes(std::forward<decltype(element)>(element)));
      };
      run_in_parts(context, length(first, last), [&](Context part) {
        first = find_if_adapter::run(part, first, last, for_first_loop<Context>(predicate));
        if (first == last) return;
        first = advanced(first,
                         select_in_place(part, length(first, last), counting_iterator<std::int64_t>(0), first,
                                         first, wrap<reference_t<It>>(std::move(predicate), stays)));
      });
      return first;
    } else {
      return in_order(context, why_not_reorder<Context, It>(), first, last,
                      [&] { return std::remove_if(first, last, std::move(predicate)); });
    }
  }
};

struct remove_adapter {
  template <class Context, class It, class T>
  static It run(Context context, It first, It last, const T& value) {
    return remove_if_adapter::run(context, first, last, equals<watched_value<Context, T>>(value));
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::copy_if_adapter, detail::tests_each_into> copy_if{};
inline constexpr detail::algorithm<detail::remove_adapter, detail::seeks_value> remove{};
inline constexpr detail::algorithm<detail::remove_if_adapter, detail::tests_each> remove_if{};
inline constexpr detail::algorithm<detail::remove_copy_adapter, detail::seeks_value_into> remove_copy{};
inline constexpr detail::algorithm<detail::remove_copy_if_adapter, detail::tests_each_into> remove_copy_if{};

}  // namespace lambdajit
