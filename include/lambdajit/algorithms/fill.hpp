// generate, generate_n, fill, fill_n and iota.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>

#include "../counting_iterator.hpp"
#include "../detail/in_order.hpp"
#include "../detail/map.hpp"
#include "../detail/trivial.hpp"

namespace lambdajit {
namespace detail {

struct generate_n_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class Out, class Size, class Function>
  static Out run(Context context, Out result, Size size, Function function) {
    const std::int64_t count = at_least_zero(size);
    if constexpr (can_split<Out>) {
      map(context, count, none{}, none{}, result, std::move(function));
      return advanced(result, count);
    } else {
      return run_in_order(
          context, why_not_split<Out>(), [&] { return count; },
          [&] { return std::generate_n(result, count, std::move(function)); });
    }
  }
};

struct generate_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class Out, class Function>
  static void run(Context context, Out first, Out last, Function function) {
    if constexpr (can_split<Out>) {
      map(context, length(first, last), none{}, none{}, first, std::move(function));
    } else {
      run_in_order(
          context, why_not_split<Out>(), [&] { return length(first, last); },
          [&] { std::generate(first, last, std::move(function)); });
    }
  }
};

template <class T>
struct constant {
  held_value<T> value;
  const T& operator()() const { return value; }
};

template <class T, class Out>
struct library_piece<constant<T>, none, none, Out,
                     std::enable_if_t<is_segmented<Out> && std::is_scalar_v<T>>> {
  static constexpr bool exists = true;
  static void run(const constant<T>& given, none, none, Out result, std::int64_t count) {
    std::fill(result, advanced(result, count), given.value);
  }
};

template <class Generate, bool IsCounted>
struct fill_by {
  static constexpr bool may_wait = true;
  template <class Context, class Out, class End, class T>
  static auto run(Context context, Out first, End end, const T& value) {
    if constexpr (is_trivial_call<Context, Out> && IsCounted) {
      if (is_unwatched()) return std::fill_n(first, end, value);
    } else if constexpr (is_trivial_call<Context, Out>) {
      if (is_unwatched()) return std::fill(first, end, value);
    }
    return Generate::run(context, first, end, constant<T>{value});
  }
};

struct fill_adapter : fill_by<generate_adapter, false> {};
struct fill_n_adapter : fill_by<generate_n_adapter, true> {};

struct iota_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class Out, class T>
  static void run(Context context, Out first, Out last, T value) {
    if constexpr (can_split<Out> && std::is_integral_v<T>) {
      map(context, length(first, last), counting_iterator<T>(value), none{}, first, identity{});
    } else {
      const char* why = can_split<Out> ? "each value follows from the one before; count with an integer type"
                                       : why_not_split<Out>();
      in_order(context, why, first, last, [&] { std::iota(first, last, std::move(value)); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::generate_adapter, detail::whole> generate{};
inline constexpr detail::algorithm<detail::generate_n_adapter> generate_n{};
inline constexpr detail::algorithm<detail::fill_adapter, detail::whole> fill{};
inline constexpr detail::algorithm<detail::fill_n_adapter> fill_n{};
inline constexpr detail::algorithm<detail::iota_adapter, detail::whole> iota{};

}  // namespace lambdajit
