// copy, copy_n, move and swap_ranges.
#pragma once

#include <algorithm>

#include "../detail/in_order.hpp"
#include "../detail/map.hpp"
#include "../detail/trivial.hpp"

namespace lambdajit {
namespace detail {

struct copy_n_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class In, class Size, class Out>
  static Out run(Context context, In first, Size size, Out result) {
    if constexpr (is_trivial_call<Context, In, Out>) {
      if (is_unwatched()) return std::copy_n(first, size, result);
    }
    const std::int64_t count = at_least_zero(size);
    if constexpr (can_jump<In> && can_split<Out>) {
      if (writes_over_input<Context>(first, count, result))
        return in_order(context, may_overlap, count, [&] { return std::copy_n(first, count, result); });
      map(context, count, first, none{}, result, identity{});
      return advanced(result, count);
    } else {
      return run_in_order(
          context, why_not_split<In, Out>(), [&] { return count; },
          [&] { return std::copy_n(first, count, result); });
    }
  }
};

struct copy_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class In, class Out>
  static Out run(Context context, In first, In last, Out result) {
    if constexpr (is_trivial_call<Context, In, Out>) {
      if (is_unwatched()) return std::copy(first, last, result);
    }
    if constexpr (can_jump<In> && can_split<Out>) {
      return copy_n_adapter::run(context, first, length(first, last), result);
    } else {
      return run_in_order(
          context, why_not_split<In, Out>(), [&] { return length(first, last); },
          [&] { return std::copy(first, last, result); });
    }
  }
};

struct move_element {
  template <class From, class To>
  void operator()(From&& from, To&& to) const {
    std::forward<To>(to) = static_cast<std::remove_reference_t<From>&&>(from);
  }
};

template <class In, class Out>
struct library_piece<move_element, In, Out, none, std::enable_if_t<copies_as_bytes<In, Out>()>> {
  static constexpr bool exists = true;
  static void run(move_element, In first, Out result, none, std::int64_t count) {
    std::move(first, advanced(first, count), result);
  }
};

struct move_adapter {
  template <class Context, class In, class Out>
  static Out run(Context context, In first, In last, Out result) {
    if constexpr (is_trivial_call<Context, In, Out>) {
      if (is_unwatched()) return std::move(first, last, result);
    }
    if constexpr (can_split<In, Out>) {
      const std::int64_t count = length(first, last);
      if (writes_over_input<Context>(first, count, result))
        return in_order(context, may_overlap, count, [&] { return std::move(first, last, result); });
      map(context, count, first, result, none{}, move_element{});
      return advanced(result, count);
    } else {
      return in_order(context, why_not_split<In, Out>(), first, last,
                      [&] { return std::move(first, last, result); });
    }
  }
};

struct swap_elements {
  template <class A, class B>
  void operator()(A&& a, B&& b) const {
    using std::swap;
    swap(std::forward<A>(a), std::forward<B>(b));
  }
};

struct swap_ranges_adapter {
  template <class Context, class It, class It2>
  static It2 run(Context context, It first, It last, It2 first2) {
    if constexpr (can_split<It, It2>) {
      const std::int64_t count = length(first, last);
      map(context, count, first, first2, none{}, swap_elements{});
      return advanced(first2, count);
    } else {
      return in_order(context, why_not_split<It, It2>(), first, last,
                      [&] { return std::swap_ranges(first, last, first2); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::copy_adapter, detail::whole> copy{};
inline constexpr detail::algorithm<detail::copy_n_adapter> copy_n{};
inline constexpr detail::algorithm<detail::move_adapter, detail::whole> move{};
inline constexpr detail::algorithm<detail::swap_ranges_adapter, detail::side_by_side<detail::as_given>>
    swap_ranges{};

}  // namespace lambdajit
