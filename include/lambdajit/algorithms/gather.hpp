// gather and scatter: copies through a range of indices.
#pragma once

#include <algorithm>

#include "../detail/keyed_ranges.hpp"
#include "by_key.hpp"
#include "transform.hpp"

namespace lambdajit {
namespace detail {

// An iterator whose range is known to have `count` elements, and to hold every index. That bounds its
// footprint.
template <class It>
struct with_length {
  It first;
  std::int64_t count;
};

template <class It, class Index>
decltype(auto) element_at(const It& first, Index index) {
  return *advanced(first, static_cast<std::int64_t>(index));
}

template <class It, class Index>
decltype(auto) element_at(const with_length<It>& range, Index index) {
  const auto last = static_cast<std::uint64_t>(range.count - 1);
  return *advanced(range.first, static_cast<std::int64_t>(std::min(static_cast<std::uint64_t>(index), last)));
}

template <class Indices, class Given>
auto checked_against(Indices first, std::int64_t count, Given& given) {
  if constexpr (is_range<Given>) {
    const std::int64_t size = known_length(given);
    bool is_outside = false;
    for (std::int64_t i = 0; i < count; ++i)
      is_outside |= static_cast<std::uint64_t>(*advanced(first, i)) >= static_cast<std::uint64_t>(size);
    if (is_outside) fail("gather or scatter was given an index that lies outside its range");
    return with_length<decltype(start_of(given))>{start_of(given), size};
  } else {
    return given;
  }
}

struct gather_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class Indices, class In, class Out>
  static Out run(Context context, Indices first, Indices last, In input, Out result) {
    return transform_adapter::run(context, first, last, result, [input](auto index) -> decltype(auto) {
      return detail::element_at(input, index);
    });
  }
};

struct scatter_adapter {
  static constexpr bool may_wait = true;
  template <class Context, class In, class Indices, class Out>
  static void run(Context context, In first, In last, Indices indices, Out result) {
    require_random_access<In, Indices>();
    map(context, length(first, last), first, indices, none{}, [result](auto&& value, auto index) {
      detail::element_at(result, index) = std::forward<decltype(value)>(value);
    });
  }
};

struct gather_range_form {
  template <class Call, class Indices, class In, class Out>
  static auto run(Call call, Indices&& indices, In&& input, Out&& result) {
    finish_deferred_calls();
    const auto with_input = [&](auto first, auto last, auto out) {
      return call(first, last, detail::checked_against(first, length(first, last), input), out);
    };
    return beside_keys<1>::run(with_input, indices, result);
  }
};

struct scatter_range_form {
  template <class Call, class In, class Indices, class Out>
  static void run(Call call, In&& input, Indices&& indices, Out&& result) {
    finish_deferred_calls();
    const auto with_result = [&](auto first, auto last, auto places) {
      call(first, last, places, detail::checked_against(places, length(first, last), result));
    };
    beside_keys<1>::run(with_result, input, indices);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::gather_adapter, detail::gather_range_form> gather{};
inline constexpr detail::algorithm<detail::scatter_adapter, detail::scatter_range_form> scatter{};

}  // namespace lambdajit
