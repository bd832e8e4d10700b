#pragma once

#include <algorithm>
#include <utility>

#include "../detail/appending.hpp"
#include "../detail/map.hpp"

namespace lambdajit {
namespace detail {

struct transform_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class In, class Out, class Function>
  static Out run(Context context, In first, In last, Out result, Function function) {
    return run(context, first, last, none{}, result, std::move(function));
  }

  template <class Context, class In, class In2, class Out, class Function>
  static Out run(Context context, In first, In last, In2 first2, Out result, Function function) {
    if constexpr (can_jump<In> && can_jump<In2> && can_split<Out>) {
      const std::int64_t count = length(first, last);
      map(context, count, first, first2, result, std::move(function));
      return advanced(result, count);
    } else if constexpr (can_jump<In> && can_jump<In2> && can_append<Context, Out>) {
      detail::append(context, length(first, last), first, first2, std::move(function),
                     appends_result<Out>{result});
      return result;
    } else {
      return run_in_order(
          context, why_not_split<In, In2, Out>(), [&] { return length(first, last); },
          [&] {
            if constexpr (is_none<In2>) {
              return std::transform(first, last, result, std::move(function));
            } else {
              return std::transform(first, last, first2, result, std::move(function));
            }
          });
    }
  }
};

struct transform_range_form {
  template <class Adapter, class Range, class Next, class... Rest>
  static auto run(Adapter adapter, Range&& range, Next&& next, Rest&&... rest) {
    using form = std::conditional_t<is_range<Next>, side_by_side<skips<relates>>, tests_each_into>;
    return form::run(adapter, std::forward<Range>(range), std::forward<Next>(next),
                     std::forward<Rest>(rest)...);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::transform_adapter, detail::transform_range_form> transform{};

}  // namespace lambdajit
