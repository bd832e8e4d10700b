// The forms of the algorithms by key on whole ranges. Any range but the first may also be an iterator, and
// then nothing is known of its length.
#pragma once

#include <limits>

#include "../error.hpp"
#include "whole_ranges.hpp"

namespace lambdajit::detail {

template <class Given>
auto start_of(Given& given) {
  if constexpr (is_range<Given>) {
    return range_access::begin_of(given);
  } else {
    return given;
  }
}

template <class Given>
std::int64_t known_length([[maybe_unused]] Given& given) {
  if constexpr (is_range<Given>) {
    const auto ends = ends_of(given);
    if (const std::int64_t count = length(ends.first, ends.second); count >= 0) return count;
  }
  return std::numeric_limits<std::int64_t>::max();
}

// The keys, and then `Count` ranges that are as long.
template <int Count, class Then = as_given>
struct beside_keys {
  template <class Call, class Keys, class... Rest>
  static auto run(Call call, Keys&& keys, Rest&&... rest) {
    auto ends = ends_of(keys);
    return take<Count>(after(call, ends.first, ends.second), length(ends.first, ends.second),
                       std::forward<Rest>(rest)...);
  }

 private:
  template <int Left, class Call, class Next, class... Rest>
  static auto take(Call call, std::int64_t keys, Next&& next, Rest&&... rest) {
    if (known_length(next) < keys)
      fail("a range is shorter than the first, which sets the length of the call");
    auto start = start_of(next);
    if constexpr (Left == 1) {
      return Then::run(after(call, start), std::forward<Rest>(rest)...);
    } else {
      return take<Left - 1>(after(call, start), keys, std::forward<Rest>(rest)...);
    }
  }
};

}  // namespace lambdajit::detail
