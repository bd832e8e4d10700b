// A projection becomes part of the callable, so that adapters and skeletons never meet one.
#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "iterators.hpp"

namespace lambdajit::detail {

// What an argument written as `{}`, or left out, turns into. As a projection it changes nothing.
struct defaulted {
  template <class T>
  T&& operator()(T&& value) const {
    return std::forward<T>(value);
  }
};

template <class T>
inline constexpr bool is_defaulted = std::is_same_v<T, defaulted>;

template <class Default, class Function>
auto or_default([[maybe_unused]] Function function) {
  if constexpr (is_defaulted<Function>) {
    return Default{};
  } else {
    return function;
  }
}

// A result may refer to an argument, so it is copied if an argument is a temporary.
template <class Function, class... Arguments>
using lasting_result =
    std::conditional_t<(std::is_reference_v<Arguments> && ...), std::invoke_result_t<Function, Arguments...>,
                       std::decay_t<std::invoke_result_t<Function, Arguments...>>>;

// Projects every argument in the same way.
template <class Function, class Projection>
struct projected {
  Function function;
  Projection projection;

  template <class F = Function, class P = Projection, class... Elements>
  lasting_result<F&, std::invoke_result_t<P&, Elements>...> operator()(Elements&&... elements) {
    return std::invoke(function, std::invoke(projection, std::forward<Elements>(elements))...);
  }
  template <class F = const Function, class P = const Projection, class... Elements>
  lasting_result<F&, std::invoke_result_t<P&, Elements>...> operator()(Elements&&... elements) const {
    return std::invoke(function, std::invoke(projection, std::forward<Elements>(elements))...);
  }
};

// Projects each of two arguments in its own way.
template <class Function, class Projection, class Projection2>
struct projected_pair {
  Function function;
  Projection projection;
  Projection2 projection2;

  template <class A, class B, class F = Function, class P = Projection, class P2 = Projection2>
  lasting_result<F&, std::invoke_result_t<P&, A>, std::invoke_result_t<P2&, B>> operator()(A&& a, B&& b) {
    return std::invoke(function, std::invoke(projection, std::forward<A>(a)),
                       std::invoke(projection2, std::forward<B>(b)));
  }
  template <class A, class B, class F = const Function, class P = const Projection,
            class P2 = const Projection2>
  lasting_result<F&, std::invoke_result_t<P&, A>, std::invoke_result_t<P2&, B>> operator()(A&& a,
                                                                                           B&& b) const {
    return std::invoke(function, std::invoke(projection, std::forward<A>(a)),
                       std::invoke(projection2, std::forward<B>(b)));
  }
};

template <class Function, class Projection>
auto with_projection(Function function, [[maybe_unused]] Projection projection) {
  if constexpr (is_defaulted<Projection> && !std::is_member_pointer_v<Function>) {
    return function;
  } else {
    return projected<Function, Projection>{std::move(function), std::move(projection)};
  }
}

// Stands for the value that `find` and its kin compare projected elements with.
template <class T, class Projection>
struct projected_value {
  const T& value;
  Projection projection;
};

// A merge compares elements of its two ranges in either order, so those of the first carry a mark.
template <class Reference>
struct marked_element {
  Reference element;
  operator Reference() const { return static_cast<Reference>(element); }
};

template <class It>
struct marking_iterator {
  using iterator_category = std::conditional_t<can_jump<It>, std::random_access_iterator_tag,
                                               typename std::iterator_traits<It>::iterator_category>;
  using value_type = value_t<It>;
  using difference_type = difference_t<It>;
  using pointer = void;
  using reference = marked_element<reference_t<It>>;
  It it;

  reference operator*() const { return {*it}; }
  marking_iterator& operator++() { return (void)++it, *this; }
  marking_iterator operator++(int) { return {it++}; }
  marking_iterator operator+(difference_type count) const { return {advanced(it, count)}; }
  difference_type operator-(const marking_iterator& other) const { return it - other.it; }
  bool operator==(const marking_iterator& other) const { return it == other.it; }
  bool operator!=(const marking_iterator& other) const { return it != other.it; }
};

template <class T>
inline constexpr bool is_marked = false;
template <class Reference>
inline constexpr bool is_marked<marked_element<Reference>> = true;

template <class Projection, class Projection2>
struct projection_by_mark {
  mutable Projection projection;
  mutable Projection2 projection2;

  template <class Element>
  decltype(auto) operator()(Element&& element) const {
    if constexpr (is_marked<std::decay_t<Element>>) {
      return std::invoke(projection, element.element);
    } else {
      return std::invoke(projection2, std::forward<Element>(element));
    }
  }
};

}  // namespace lambdajit::detail
