// What each algorithm of `std::ranges` is in terms of ours. A form has `run(call, range, ...)`, with the
// arguments of the standard's call on ranges, and gives its `Result`. `call` is our algorithm on a whole
// range.
#pragma once

#include <algorithm>

#include "../detail/iterators.hpp"

namespace lambdajit::detail::range_forms {

template <class Range>
auto last_of(Range& range) {
  return std::ranges::begin(range) + std::ranges::distance(range);
}

struct gives_same {
  template <class Result, class Call, class Range, class... Rest>
  static Result run(Call call, Range& range, Rest&&... rest) {
    return call(range, std::forward<Rest>(rest)...);
  }
};

struct gives_last {
  template <class Result, class Call, class Range, class... Rest>
  static Result run(Call call, Range& range, Rest&&... rest) {
    call(range, std::forward<Rest>(rest)...);
    return last_of(range);
  }
};

// With an output, or the function of `for_each`.
struct gives_last_and_same {
  template <class Result, class Call, class Range, class... Rest>
  static Result run(Call call, Range& range, Rest&&... rest) {
    return {last_of(range), call(range, std::forward<Rest>(rest)...)};
  }
};

struct gives_rest {
  template <class Result, class Call, class Range, class... Rest>
  static Result run(Call call, Range& range, Rest&&... rest) {
    return {call(range, std::forward<Rest>(rest)...), last_of(range)};
  }
};

struct gives_both {
  template <class Result, class Call, class Range, class... Rest>
  static Result run(Call call, Range& range, Rest&&... rest) {
    const auto both = call(range, std::forward<Rest>(rest)...);
    return {both.first, both.second};
  }
};

// Of one range or of two.
struct transforms {
  template <class Result, class Call, class Range, class Second, class... Rest>
  static Result run(Call call, Range& range, Second&& second, Rest&&... rest) {
    if constexpr (std::ranges::range<Second>) {
      const auto count = std::min<std::int64_t>(std::ranges::distance(range), std::ranges::distance(second));
      return {advanced(std::ranges::begin(range), count), advanced(std::ranges::begin(second), count),
              call(range, second, std::forward<Rest>(rest)...)};
    } else {
      return {last_of(range), call(range, std::forward<Second>(second), std::forward<Rest>(rest)...)};
    }
  }
};

struct gives_shorter_and_same {
  template <class Result, class Call, class Range, class Second>
  static Result run(Call call, Range& range, Second&& second) {
    const auto count = std::min<std::int64_t>(std::ranges::distance(range), std::ranges::distance(second));
    return {advanced(std::ranges::begin(range), count), call(range, second)};
  }
};

struct gives_last_and_both {
  template <class Result, class Call, class Range, class... Rest>
  static Result run(Call call, Range& range, Rest&&... rest) {
    const auto both = call(range, std::forward<Rest>(rest)...);
    return {last_of(range), both.first, both.second};
  }
};

struct gives_value {
  template <class Result, class Call, class Range, class... Rest>
  static Result run(Call call, Range& range, Rest&&... rest) {
    const auto found = call(range, std::forward<Rest>(rest)...);
    if constexpr (std::input_iterator<std::decay_t<decltype(found)>>) {
      return *found;
    } else {
      return {*found.first, *found.second};
    }
  }
};

// Of a pattern, or of so many values.
struct gives_match {
  template <class Result, class Call, class Range, class Pattern, class... Rest>
  static Result run(Call call, Range& range, Pattern&& pattern, Rest&&... rest) {
    const auto found = call(range, pattern, std::forward<Rest>(rest)...);
    if (found == last_of(range)) return {found, found};
    if constexpr (std::ranges::range<Pattern>) {
      return {found, advanced(found, std::ranges::distance(pattern))};
    } else {
      return {found, advanced(found, std::max<std::int64_t>(pattern, 0))};
    }
  }
};

struct merges {
  template <class Result, class Call, class Range, class Second, class... Rest>
  static Result run(Call call, Range& range, Second&& second, Rest&&... rest) {
    if constexpr (requires(Result found) { found.in2; }) {
      return {last_of(range), last_of(second), call(range, second, std::forward<Rest>(rest)...)};
    } else {
      return {last_of(range), call(range, second, std::forward<Rest>(rest)...)};
    }
  }
};

}  // namespace lambdajit::detail::range_forms
