// Turns a call on whole ranges, with its arguments in the order of std::ranges, into a call on iterators.
//
// A form is a chain of steps. Each `run(call, arguments...)` takes the arguments that it knows off the front,
// and in the end `call` gets what they have become.
#pragma once

#include <type_traits>
#include <utility>

#include "iterators.hpp"
#include "projections.hpp"
#include "standard.hpp"

namespace lambdajit::detail {

namespace range_access {
using std::begin;
using std::end;
template <class Range>
auto begin_of(Range& range) -> decltype(begin(range)) {
  return begin(range);
}
template <class Range>
auto end_of(Range& range) -> decltype(end(range)) {
  return end(range);
}
}  // namespace range_access

template <class Range>
using iterator_t = decltype(range_access::begin_of(std::declval<Range&>()));
template <class T>
using category_t = typename std::iterator_traits<std::decay_t<T>>::iterator_category;

// A built-in array is a pointer, as it is to the standard algorithms.
template <class T>
inline constexpr bool is_range = std::conjunction_v<std::bool_constant<!is_valid<void, category_t, T>>,
                                                    std::bool_constant<is_valid<void, iterator_t, T>>>;

// Two iterators of one type, also where the range ends in a sentinel.
template <class Range>
auto ends_of(Range& range) {
  auto first = range_access::begin_of(range);
  auto last = range_access::end_of(range);
#ifdef __cpp_lib_ranges
  using It = decltype(first);
  if constexpr (std::is_same_v<It, decltype(last)>) {
    return std::pair{first, last};
  } else if constexpr (std::ranges::sized_range<Range> && std::random_access_iterator<It>) {
    return std::pair{first, first + std::ranges::distance(range)};
  } else if constexpr (std::forward_iterator<It>) {
    return std::pair{first, std::ranges::next(first, last)};
  } else {
    using common = std::common_iterator<It, decltype(last)>;
    return std::pair{common(first), common(last)};
  }
#else
  return std::pair{first, last};
#endif
}

// `call`, with `front` as its first arguments.
template <class Call, class... Front>
auto after(Call& call, Front&... front) {
  return [&](auto&&... rest) { return call(front..., std::forward<decltype(rest)>(rest)...); };
}

// Steps for the arguments behind the ranges.

struct as_given {
  template <class Call, class... Rest>
  static auto run(Call call, Rest&&... rest) {
    return call(std::forward<Rest>(rest)...);
  }
};

template <class Then>
struct skips {
  template <class Call, class Next, class... Rest>
  static auto run(Call call, Next&& next, Rest&&... rest) {
    return Then::run(after(call, next), std::forward<Rest>(rest)...);
  }
};

template <class Default>
struct projects {
  template <class Call, class Function = defaulted, class Projection = defaulted>
  static auto run(Call call, Function function = {}, Projection projection = {}) {
    auto callable = with_projection(or_default<Default>(std::move(function)), std::move(projection));
    constexpr bool is_wrapped = !std::is_same_v<decltype(callable), Function>;
    if constexpr (is_wrapped && std::is_same_v<decltype(call(std::move(callable))), decltype(callable)>) {
      return call(std::move(callable)).function;  // `for_each` gives back the user's own.
    } else {
      return call(std::move(callable));
    }
  }
};
using applies = projects<defaulted>;

struct relates {
  template <class Call, class Function = defaulted, class Projection = defaulted,
            class Projection2 = defaulted>
  static auto run(Call call, Function given = {}, Projection projection = {}, Projection2 projection2 = {}) {
    auto function = or_default<std::equal_to<>>(std::move(given));
    if constexpr (is_defaulted<Projection> && is_defaulted<Projection2>) {
      return call(with_projection(std::move(function), projection));
    } else {
      return call(projected_pair<decltype(function), Projection, Projection2>{
          std::move(function), std::move(projection), std::move(projection2)});
    }
  }
};

struct seeks {
  template <class Call, class T>
  static auto run(Call call, const T& value) {
    return call(value);
  }
  template <class Call, class T, class Projection>
  static auto run(Call call, const T& value, Projection projection) {
    return call(projected_value<T, Projection>{value, std::move(projection)});
  }
};

// The new value comes between a test and its projection.
template <class Test>
struct replaces {
  template <class Call, class Old, class T, class... Projection>
  static auto run(Call call, Old&& old, const T& value, Projection... projection) {
    return Test::run([&](auto&& test) { return call(std::forward<decltype(test)>(test), value); },
                     std::forward<Old>(old), std::move(projection)...);
  }
};

// Steps for the ranges.

struct iterators_only {};

// As in std::ranges, an iterator into a temporary container is not handed out.
template <class Range, class Code>
auto unless_dangling(Code code) {
#ifdef __cpp_lib_ranges
  using It = iterator_t<Range>;
  using result = decltype(code());
  if constexpr (std::ranges::range<Range> && !std::ranges::borrowed_range<Range> &&
                (std::is_same_v<result, It> || std::is_same_v<result, std::pair<It, It>>)) {
    code();
    return std::ranges::dangling{};
  } else
#endif
    return code();
}

template <class Then, bool MayPointInto = true>
struct one_range {
  template <class Call, class Range, class... Rest>
  static auto run(Call call, Range&& range, Rest&&... rest) {
    auto ends = ends_of(range);
    return unless_dangling<std::conditional_t<MayPointInto, Range, Range&>>(
        [&] { return Then::run(after(call, ends.first, ends.second), std::forward<Rest>(rest)...); });
  }
};

// For algorithms that give an iterator into their output, or none.
template <class Then>
using source_range = one_range<Then, false>;

template <class Then>
struct around_middle {
  template <class Call, class Range, class... Rest>
  static auto run(Call call, Range&& range, iterator_t<Range> middle, Rest&&... rest) {
    auto ends = ends_of(range);
    return Then::run(after(call, ends.first, middle, ends.second), std::forward<Rest>(rest)...);
  }
};

// The second range gives only its start, and the shorter of the two sets the length.
template <class Then>
struct side_by_side {
  template <class Call, class Range, class Range2, class... Rest>
  static auto run(Call call, Range&& range, Range2&& range2, Rest&&... rest) {
    auto ends = ends_of(range);
    auto ends2 = ends_of(range2);
    if constexpr (can_jump<decltype(ends.first)> && can_jump<decltype(ends2.first)>) {
      const std::int64_t most = length(ends2.first, ends2.second);
      if (most < length(ends.first, ends.second)) ends.second = advanced(ends.first, most);
    } else {
      auto last = ends.first;
      for (auto other = ends2.first; last != ends.second && other != ends2.second; ++other) ++last;
      ends.second = last;
    }
    return Then::run(after(call, ends.first, ends.second, ends2.first), std::forward<Rest>(rest)...);
  }
};

// Two ranges whose elements are compared in either order.
struct orders_two {
  template <class Call, class Range, class Range2, class Less = defaulted>
  static auto run(Call call, Range&& range, Range2&& range2, Less less = {}) {
    return source_range<source_range<projects<std::less<>>>>::run(call, range, range2, std::move(less));
  }

  template <class Call, class Range, class Range2, class Less, class Projection,
            class Projection2 = defaulted>
  static auto run(Call call, Range&& range, Range2&& range2, Less less, Projection projection,
                  Projection2 projection2 = {}) {
    const auto ends = ends_of(range);
    marking_iterator<std::decay_t<decltype(ends.first)>> first{ends.first}, last{ends.second};
    return source_range<projects<std::less<>>>::run(
        after(call, first, last), range2, std::move(less),
        projection_by_mark<Projection, Projection2>{std::move(projection), std::move(projection2)});
  }
};

struct orders_two_into {
  template <class Call, class Range, class Range2, class Out, class... Rest>
  static auto run(Call call, Range&& range, Range2&& range2, Out result, Rest&&... rest) {
    const auto into_result = [&](auto first, auto last, auto first2, auto last2, auto less) {
      return call(first, last, first2, last2, result, std::move(less));
    };
    return orders_two::run(into_result, range, range2, std::forward<Rest>(rest)...);
  }
};

// The forms that many algorithms share.
using whole = source_range<as_given>;
using tests_each = one_range<applies>;
using tests_each_into = source_range<skips<applies>>;
using seeks_value = one_range<seeks>;
using seeks_value_into = source_range<skips<seeks>>;
using orders_one = one_range<projects<std::less<>>>;
using orders_around = around_middle<projects<std::less<>>>;
using matches_neighbours = one_range<projects<std::equal_to<>>>;
using matches_two = one_range<source_range<relates>>;

}  // namespace lambdajit::detail
