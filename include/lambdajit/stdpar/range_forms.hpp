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

// With a policy an output is a range, and the algorithm ends where that does. A way of bounding it has
// `run(then, arguments...)`, and calls `then` with what the form without a policy takes.

template <class Range>
auto front_of(Range& range, std::int64_t most) {
  const auto first = std::ranges::begin(range);
  return std::ranges::subrange(first,
                               advanced(first, std::min<std::int64_t>(std::ranges::distance(range), most)));
}

struct has_no_output {
  template <class Then, class... Arguments>
  static auto run(Then then, Arguments&&... arguments) {
    return then(std::forward<Arguments>(arguments)...);
  }
};

struct has_middle : has_no_output {};

struct writes_each {
  template <class Then, class Range, class Second, class... Rest>
  static auto run(Then then, Range&& range, Second&& second, Rest&&... rest) {
    return with_output(then, range, second, std::forward<Rest>(rest)...);
  }

 private:
  template <class Then, class Range, class Second, std::ranges::range Out, class... Rest>
  static auto with_output(Then then, Range& range, Second& second, Out&& result, Rest&&... rest) {
    return then(front_of(range, std::ranges::distance(result)), second, std::ranges::begin(result),
                std::forward<Rest>(rest)...);
  }
  template <class Then, class Range, class Out, class... Rest>
    requires(!(std::ranges::range<Rest> || ...))
  static auto with_output(Then then, Range& range, Out& result, Rest&&... rest) {
    return then(front_of(range, std::ranges::distance(result)), std::ranges::begin(result),
                std::forward<Rest>(rest)...);
  }
};

// It ends at the first element that passes and does not fit.
struct writes_some {
  template <class Then, class Range, class Out, class Test, class Projection = std::identity>
  static auto run(Then then, Range&& range, Out&& result, Test test, Projection projection = {}) {
    std::int64_t count = std::ranges::distance(range);
    if (std::int64_t room = std::ranges::distance(result); room < count) {
      const auto first = std::ranges::begin(range);
      std::int64_t i = 0;
      while (i < count && (!std::invoke(test, std::invoke(projection, *advanced(first, i))) || room-- > 0))
        ++i;
      count = i;
    }
    return then(front_of(range, count), std::ranges::begin(result), std::move(test), std::move(projection));
  }
};

}  // namespace lambdajit::detail::range_forms
