#pragma once

#include <algorithm>

#include "../detail/map.hpp"

namespace lambdajit {
namespace detail {

struct copy_n_adapter {
  template <class Context, class In, class Size, class Out>
  static Out run(Context context, In first, Size size, Out result) {
    const std::int64_t count = at_least_zero(size);
    if constexpr (can_jump<In> && can_split<Out>) {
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
  template <class Context, class In, class Out>
  static Out run(Context context, In first, In last, Out result) {
    if constexpr (can_jump<In> && can_split<Out>) {
      return copy_n_adapter::run(context, first, length(first, last), result);
    } else {
      return run_in_order(
          context, why_not_split<In, Out>(), [&] { return length(first, last); },
          [&] { return std::copy(first, last, result); });
    }
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::copy_adapter> copy{};
inline constexpr detail::algorithm<detail::copy_n_adapter> copy_n{};

}  // namespace lambdajit
