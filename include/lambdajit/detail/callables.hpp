// What adapters make of the user's callable before they hand it to a skeleton.
#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "../abi.hpp"
#include "iterators.hpp"
#include "projections.hpp"

namespace lambdajit::detail {

// Calls `Rule` with the user's callable and the arguments. The plugin finds that callable by the member's
// name, and the skeletons learn from the call operator whether it may change.
template <bool IsConst, class Rule, class Function>
struct wrapped : Rule {
  Function function;
  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) {
    return Rule::operator()(function, std::forward<Arguments>(arguments)...);
  }
  template <bool Allowed = IsConst, std::enable_if_t<Allowed, int> = 0, class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return Rule::operator()(function, std::forward<Arguments>(arguments)...);
  }
};

// `rule` will call `function` with `Arguments`.
template <class... Arguments, class Function, class Rule>
auto wrap(Function function, Rule rule) {
  return wrapped<std::is_invocable_v<const Function&, Arguments...>, Rule, Function>{std::move(rule),
                                                                                     std::move(function)};
}

template <class... Its, class Predicate>
auto negated(Predicate predicate) {
  return wrap<reference_t<Its>...>(std::move(predicate), [](auto& test, auto&&... elements) {
    return !static_cast<bool>(test(std::forward<decltype(elements)>(elements)...));
  });
}

// For a standard algorithm, which would copy it. Compilers choose between a branch and a select by how the
// code came together, so only the callable itself is sure to get the code that the library gets.
template <class Function>
auto as_argument(Function& function) {
  constexpr bool is_copied = std::is_empty_v<Function> && std::is_trivially_copy_constructible_v<Function> &&
                             std::is_trivially_destructible_v<Function>;
  return std::conditional_t<is_copied, Function, std::reference_wrapper<Function>>(function);
}

// A value that an algorithm takes by reference. A scalar is copied, so that no store can alias it.
template <class T>
using held_value = std::conditional_t<std::is_scalar_v<T>, T, const T&>;

// With no policy the value may be an element that the algorithm overwrites, and the change must be seen.
template <class Context, class T>
using watched_value = std::conditional_t<Context::policy == lambdajit_no_policy, const T&, held_value<T>>;

template <class Held>
struct equal_to_value {
  Held value;
  template <class Element>
  bool operator()(Element&& element) const {
    return static_cast<bool>(std::equal_to<>{}(std::forward<Element>(element), value));
  }
};

// `Held` is `held_value` or `watched_value`.
template <class Held, class T>
equal_to_value<Held> equals(const T& value) {
  return {value};
}

template <class Held, class T, class Projection>
auto equals(const projected_value<T, Projection>& sought) {
  return projected<equal_to_value<const T&>, Projection>{{sought.value}, sought.projection};
}

// Nobody can tell how often, or in what order, a built-in operator was applied.
template <class Op, class... Its>
inline constexpr bool is_built_in = (std::is_same_v<Op, std::equal_to<>> || std::is_same_v<Op, std::less<>> ||
                                     std::is_same_v<Op, std::minus<>>) &&
                                    ((std::is_arithmetic_v<std::remove_reference_t<reference_t<Its>>> &&
                                      !std::is_volatile_v<std::remove_reference_t<reference_t<Its>>>) &&
                                     ...);

}  // namespace lambdajit::detail
