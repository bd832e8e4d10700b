// The algorithms that construct and destroy objects in raw memory.
#pragma once

#include <new>
#include <type_traits>
#include <utility>

#include "../detail/in_order.hpp"
#include "../detail/map.hpp"
#include "../detail/trivial.hpp"

namespace lambdajit {
namespace detail {

template <class T>
void* storage_of(T& object) {
  return const_cast<void*>(static_cast<const volatile void*>(std::addressof(object)));
}

// Each action is what happens to one element, and `in_library` the standard algorithm that does it.

struct construct_by_default {
  template <class T>
  static constexpr bool does_nothing = std::is_trivially_default_constructible_v<T>;
  template <class T>
  void operator()(T& slot) const noexcept(std::is_nothrow_default_constructible_v<T>) {
    ::new (detail::storage_of(slot)) T;
  }
  template <class It>
  It in_library(It first, std::int64_t count) const {
    return std::uninitialized_default_construct_n(first, count);
  }
};

struct construct_by_value {
  template <class T>
  static constexpr bool does_nothing = false;
  template <class T>
  void operator()(T& slot) const noexcept(std::is_nothrow_default_constructible_v<T>) {
    ::new (detail::storage_of(slot)) T();
  }
  template <class It>
  It in_library(It first, std::int64_t count) const {
    return std::uninitialized_value_construct_n(first, count);
  }
};

template <class Value>
struct construct_from_value {
  held_value<Value> value;
  template <class T>
  static constexpr bool does_nothing = false;
  template <class T>
  void operator()(T& slot) const noexcept(std::is_nothrow_constructible_v<T, const Value&>) {
    ::new (detail::storage_of(slot)) T(value);
  }
  template <class It>
  It in_library(It first, std::int64_t count) const {
    return std::uninitialized_fill_n(first, count, value);
  }
};

struct destroy_element {
  template <class T>
  static constexpr bool does_nothing = std::is_trivially_destructible_v<T>;
  template <class T>
  void operator()(T& object) const noexcept {
    std::destroy_at(std::addressof(object));
  }
  template <class It>
  It in_library(It first, std::int64_t count) const {
    return std::destroy_n(first, count);
  }
};

inline constexpr const char* must_undo =
    "if a constructor throws, the elements before it must be destroyed; pass `par`, or make it noexcept";

template <class Context, class It, class Action>
It for_each_slot(Context context, It first, std::int64_t count, Action action) {
  using T = value_t<It>;
  constexpr bool does_nothing = Action::template does_nothing<T>;
  if constexpr (is_trivial_call<Context, It> || does_nothing) {
    if (is_unwatched()) return action.in_library(first, count);
  }
  constexpr bool never_undoes = Context::policy != lambdajit_no_policy ||
                                std::is_trivially_destructible_v<T> ||
                                std::is_nothrow_invocable_v<Action, reference_t<It>>;
  if constexpr (can_split<It> && never_undoes && !does_nothing) {
    map(context, count, first, none{}, none{}, action);
    return advanced(first, count);
  } else {
    const char* why = does_nothing    ? "there is nothing to do for elements of this type"
                      : can_split<It> ? must_undo
                                      : why_not_split<It>();
    return in_order(context, why, count, [&] { return action.in_library(first, count); });
  }
}

template <class Action>
struct on_slots {
  template <class Context, class It>
  static void run(Context context, It first, It last) {
    for_each_slot(context, first, length(first, last), Action{});
  }
};

template <class Action>
struct on_counted_slots {
  template <class Context, class It, class Size>
  static It run(Context context, It first, Size size) {
    return for_each_slot(context, first, at_least_zero(size), Action{});
  }
};

struct uninitialized_default_construct_adapter : on_slots<construct_by_default> {};
struct uninitialized_default_construct_n_adapter : on_counted_slots<construct_by_default> {};
struct uninitialized_value_construct_adapter : on_slots<construct_by_value> {};
struct uninitialized_value_construct_n_adapter : on_counted_slots<construct_by_value> {};
struct destroy_adapter : on_slots<destroy_element> {};
struct destroy_n_adapter : on_counted_slots<destroy_element> {};

struct uninitialized_fill_n_adapter {
  template <class Context, class It, class Size, class T>
  static It run(Context context, It first, Size size, const T& value) {
    return for_each_slot(context, first, at_least_zero(size), construct_from_value<T>{value});
  }
};

struct uninitialized_fill_adapter {
  template <class Context, class It, class T>
  static void run(Context context, It first, It last, const T& value) {
    uninitialized_fill_n_adapter::run(context, first, length(first, last), value);
  }
};

template <bool Moves>
struct construct_from_element {
  template <class From>
  using source = std::conditional_t<Moves, std::remove_reference_t<From>&&, From&&>;

  template <class From, class T>
  void operator()(From&& from, T& slot) const {
    ::new (detail::storage_of(slot)) T(static_cast<source<From>>(from));
  }

  template <class Context, class In, class Out>
  static constexpr bool can_map() {
    using T = value_t<Out>;
    constexpr bool never_throws = noexcept(*std::declval<In&>()) && noexcept(++std::declval<In&>()) &&
                                  std::is_nothrow_constructible_v<T, source<reference_t<In>>>;
    return can_jump<In> && can_split<Out> &&
           (Context::policy != lambdajit_no_policy || std::is_trivially_destructible_v<T> || never_throws);
  }
  template <class In, class Out>
  static constexpr const char* why_not_map() {
    return can_jump<In> && can_split<Out> ? must_undo : why_not_split<In, Out>();
  }
};

template <bool Moves>
struct construct_from_counted {
  template <class Context, class In, class Size, class Out>
  static auto run(Context context, In first, Size size, Out result) {
    using action = construct_from_element<Moves>;
    const std::int64_t count = at_least_zero(size);
    const auto in_library = [&] {
      if constexpr (Moves) {
        return std::uninitialized_move_n(first, count, result);
      } else {
        return std::uninitialized_copy_n(first, count, result);
      }
    };
    if constexpr (is_trivial_call<Context, In, Out>) {
      if (is_unwatched()) return in_library();
    }
    if constexpr (action::template can_map<Context, In, Out>()) {
      if (writes_over_input<Context>(first, count, result))
        return in_order(context, may_overlap, count, in_library);
      map(context, count, first, result, none{}, action{});
      if constexpr (Moves) {
        return std::pair<In, Out>(advanced(first, count), advanced(result, count));
      } else {
        return advanced(result, count);
      }
    } else {
      return in_order(context, action::template why_not_map<In, Out>(), count, in_library);
    }
  }
};

template <bool Moves>
struct construct_from_range {
  template <class Context, class In, class Out>
  static Out run(Context context, In first, In last, Out result) {
    using action = construct_from_element<Moves>;
    const auto in_library = [&] {
      if constexpr (Moves) {
        return std::uninitialized_move(first, last, result);
      } else {
        return std::uninitialized_copy(first, last, result);
      }
    };
    if constexpr (is_trivial_call<Context, In, Out>) {
      if (is_unwatched()) return in_library();
    }
    if constexpr (action::template can_map<Context, In, Out>()) {
      const std::int64_t count = length(first, last);
      if (writes_over_input<Context>(first, count, result))
        return in_order(context, may_overlap, count, in_library);
      map(context, count, first, result, none{}, action{});
      return advanced(result, count);
    } else {
      return in_order(context, action::template why_not_map<In, Out>(), first, last, in_library);
    }
  }
};

struct uninitialized_copy_adapter : construct_from_range<false> {};
struct uninitialized_copy_n_adapter : construct_from_counted<false> {};
struct uninitialized_move_adapter : construct_from_range<true> {};
struct uninitialized_move_n_adapter : construct_from_counted<true> {};

}  // namespace detail

inline constexpr detail::algorithm<detail::uninitialized_default_construct_adapter, detail::whole>
    uninitialized_default_construct{};
inline constexpr detail::algorithm<detail::uninitialized_default_construct_n_adapter>
    uninitialized_default_construct_n{};
inline constexpr detail::algorithm<detail::uninitialized_value_construct_adapter, detail::whole>
    uninitialized_value_construct{};
inline constexpr detail::algorithm<detail::uninitialized_value_construct_n_adapter>
    uninitialized_value_construct_n{};
inline constexpr detail::algorithm<detail::uninitialized_fill_adapter, detail::whole> uninitialized_fill{};
inline constexpr detail::algorithm<detail::uninitialized_fill_n_adapter> uninitialized_fill_n{};
inline constexpr detail::algorithm<detail::uninitialized_copy_adapter, detail::side_by_side<detail::as_given>>
    uninitialized_copy{};
inline constexpr detail::algorithm<detail::uninitialized_copy_n_adapter> uninitialized_copy_n{};
inline constexpr detail::algorithm<detail::uninitialized_move_adapter, detail::side_by_side<detail::as_given>>
    uninitialized_move{};
inline constexpr detail::algorithm<detail::uninitialized_move_n_adapter> uninitialized_move_n{};
inline constexpr detail::algorithm<detail::destroy_adapter, detail::whole> destroy{};
inline constexpr detail::algorithm<detail::destroy_n_adapter> destroy_n{};

}  // namespace lambdajit
