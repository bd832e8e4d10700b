// A `back_inserter` as the output. The call becomes a map whose steps append, which the runtime can share.
#pragma once

#include "callables.hpp"
#include "map.hpp"

namespace lambdajit::detail {

template <class Container>
using has_capacity = decltype(std::declval<Container&>().capacity(), std::declval<Container&>().data());

// No policy makes appending safe, so only a proof can.
template <class Context, class Out>
inline constexpr bool can_append = false;
template <class Context, class Container>
inline constexpr bool can_append<Context, std::back_insert_iterator<Container>> =
    Context::policy == lambdajit_no_policy && is_valid<void, has_capacity, Container> &&
    std::is_trivially_copyable_v<typename Container::value_type>;

template <class Out>
struct appends_result {
  mutable Out result;
  template <class Function, class... Elements>
  void operator()(Function& function, Elements&&... elements) const {
    result = function(std::forward<Elements>(elements)...);
  }
};

template <class Out>
struct appends_match {
  mutable Out result;
  template <class Predicate, class Element>
  void operator()(Predicate& predicate, Element& element) const {
    if (predicate(element)) result = element;
  }
};

template <class Context, class In, class In2, class Function, class Rule>
void append(Context context, std::int64_t count, In first, In2 first2, Function function, Rule rule) {
  using appender = wrapped<is_callable_on<const Function, In, In2>(), Rule, Function>;
  map(context, count, first, first2, none{}, appender{rule, std::move(function)});
}

}  // namespace lambdajit::detail
