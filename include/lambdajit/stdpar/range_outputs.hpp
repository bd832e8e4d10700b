// With a policy an output is a range, and the algorithm ends where that does. A way of bounding it has
// `run(then, arguments...)`, and calls `then` with what the form without a policy takes.
#pragma once

#include <algorithm>
#include <functional>

#include "../detail/iterators.hpp"
#include "../detail/projections.hpp"

namespace lambdajit::detail::range_forms {

template <class Range>
auto front_of(Range&& range, std::int64_t most) {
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

// An iterator and a count stand for the first range.
template <class Output>
struct counted {
  template <class Then, class It, class... Rest>
  static auto run(Then then, It first, std::iter_difference_t<It> count, Rest&&... rest) {
    return Output::run(then, std::ranges::subrange(first, first + std::max(count, decltype(count){0})),
                       std::forward<Rest>(rest)...);
  }
};

struct writes_all {
  template <class Then, class Range, class Out, class... Rest>
  static auto run(Then then, Range&& range, Out&& result, Rest&&... rest) {
    return then(front_of(range, std::ranges::distance(result)), std::ranges::begin(result),
                std::forward<Rest>(rest)...);
  }
};

// From one range or from two.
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
    return writes_all::run(then, range, result, std::forward<Rest>(rest)...);
  }
};

struct writes_reversed {
  template <class Then, class Range, class Out>
  static auto run(Then then, Range&& range, Out&& result) {
    const auto last = std::ranges::begin(range) + std::ranges::distance(range);
    const auto first =
        last - std::min<std::int64_t>(std::ranges::distance(range), std::ranges::distance(result));
    const auto out = then(std::ranges::subrange(first, last), std::ranges::begin(result)).out;
    return std::ranges::in_in_out_result<std::ranges::iterator_t<Range>, std::ranges::iterator_t<Range>,
                                         std::ranges::iterator_t<Out>>{last, first, out};
  }
};

struct writes_rotated : has_middle {
  template <class Then, class Range, class It, class Out>
  static auto run(Then then, Range&& range, It given, Out&& result) {
    using place = std::ranges::iterator_t<Range>;
    const place first = std::ranges::begin(range), middle = given;
    const auto back = front_of(std::ranges::subrange(middle, first + std::ranges::distance(range)),
                               std::ranges::distance(result));
    const auto front = front_of(std::ranges::subrange(first, middle),
                                std::ranges::distance(result) - std::ranges::distance(back));
    auto out = then(back, middle, std::ranges::begin(result)).out;
    out = then(front, first, out).out;
    return std::ranges::in_in_out_result<place, place, decltype(out)>{back.end(), front.end(), out};
  }
};

// As far as the first element for which `fits(iterator)` fails. They all do if there is room for all.
template <class Range, class Fits>
auto front_that_fits(Range& range, std::int64_t room, Fits fits) {
  const std::int64_t count = std::ranges::distance(range);
  std::int64_t i = room < count ? 0 : count;
  while (i < count && fits(advanced(std::ranges::begin(range), i))) ++i;
  return front_of(range, i);
}

template <class Test>
struct writes_if {
  template <class Then, class Range, class Out, class Given, class Projection = std::identity>
  static auto run(Then then, Range&& range, Out&& result, Given&& given, Projection projection = {}) {
    std::int64_t room = std::ranges::distance(result);
    const auto fits = [&](auto at) {
      return !Test::keeps(given, std::invoke(projection, *at)) || room-- > 0;
    };
    const auto front = front_that_fits(range, room, fits);
    return then(front, std::ranges::begin(result), std::forward<Given>(given), std::move(projection));
  }
};
struct writes_some : writes_if<writes_some> {
  static bool keeps(auto& test, auto&& value) {
    return std::invoke(test, std::forward<decltype(value)>(value));
  }
};
struct writes_rejected : writes_if<writes_rejected> {
  static bool keeps(auto& test, auto&& value) {
    return !std::invoke(test, std::forward<decltype(value)>(value));
  }
};
struct writes_other_values : writes_if<writes_other_values> {
  static bool keeps(auto& unwanted, auto&& value) { return !(value == unwanted); }
};

struct writes_first_of_runs {
  template <class Then, class Range, class Out, class Equal = defaulted, class Projection = defaulted>
  static auto run(Then then, Range&& range, Out&& result, Equal equal = {}, Projection projection = {}) {
    auto same = with_projection(or_default<std::equal_to<>>(equal), projection);
    std::int64_t room = std::ranges::distance(result);
    const auto fits = [&](auto at) {
      return (at != std::ranges::begin(range) && same(at[-1], *at)) || room-- > 0;
    };
    return then(front_that_fits(range, room, fits), std::ranges::begin(result), std::move(equal),
                std::move(projection));
  }
};

struct writes_both_kinds {
  template <class Then, class Range, class Out, class Out2, class Test, class Projection = std::identity>
  static auto run(Then then, Range&& range, Out&& result, Out2&& rejects, Test test,
                  Projection projection = {}) {
    std::int64_t room = std::ranges::distance(result), room2 = std::ranges::distance(rejects);
    const auto fits = [&](auto at) {
      return (std::invoke(test, std::invoke(projection, *at)) ? room : room2)-- > 0;
    };
    return then(front_that_fits(range, std::min(room, room2), fits), std::ranges::begin(result),
                std::ranges::begin(rejects), test, projection);
  }
};

// It ends at the first value that belongs in the output and does not fit.
template <class Operation>
struct writes_merged {
  template <class Then, class Range, class Second, class Out, class Less = defaulted,
            class Projection = defaulted, class Projection2 = defaulted>
  static auto run(Then then, Range&& range, Second&& second, Out&& result, Less given = {},
                  Projection projection = {}, Projection2 projection2 = {}) {
    auto less = or_default<std::less<>>(given);
    auto key = or_default<std::identity>(projection);
    auto key2 = or_default<std::identity>(projection2);
    const std::int64_t count = std::ranges::distance(range), count2 = std::ranges::distance(second);
    std::int64_t room = std::ranges::distance(result), a = 0, b = 0;
    const std::int64_t most = Operation::keeps_second  ? count + count2
                              : Operation::keeps_first ? count
                                                       : std::min(count, count2);
    if (room >= most) a = count, b = count2;
    while (a < count || b < count2) {
      const auto at = advanced(std::ranges::begin(range), a);
      const auto at2 = advanced(std::ranges::begin(second), b);
      const bool b_is_less =
          a == count || (b < count2 && std::invoke(less, std::invoke(key2, *at2), std::invoke(key, *at)));
      const bool a_is_less =
          !b_is_less && (Operation::keeps_all || b == count2 ||
                         std::invoke(less, std::invoke(key, *at), std::invoke(key2, *at2)));
      const bool is_kept = Operation::keeps_all || (b_is_less   ? Operation::keeps_second
                                                    : a_is_less ? Operation::keeps_first
                                                                : Operation::keeps_common);
      if (is_kept && room-- == 0) break;
      a += b_is_less ? 0 : 1, b += a_is_less ? 0 : 1;
    }
    if constexpr (is_defaulted<Projection> && is_defaulted<Projection2>) {
      return then(front_of(range, a), front_of(second, b), std::ranges::begin(result), std::move(given));
    } else {
      return then(front_of(range, a), front_of(second, b), std::ranges::begin(result), std::move(given), key,
                  key2);
    }
  }
};

}  // namespace lambdajit::detail::range_forms
