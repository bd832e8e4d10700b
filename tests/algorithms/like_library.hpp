// Compares a call from every_algorithm.hpp with the standard library's sequential one.
#pragma once

#include <gtest/gtest.h>

#include "lambdajit/lambdajit.hpp"
#include "tests/algorithms/every_algorithm.hpp"

namespace lambdajit::test {

template <class R>
struct Answer {
  std::string text;
  typename R::It place;
};

template <class R, class Way, class Call>
Answer<R> answer_of(R& ranges) {
  if constexpr (std::is_void_v<decltype(Call{}(ranges, Way{}))>) {
    Call{}(ranges, Way{});
    return {};
  } else if constexpr (const auto result = Call{}(ranges, Way{});
                       std::is_same_v<decltype(result), const typename R::It>) {
    return {ranges.describe(result), result};
  } else {
    return {ranges.describe(result)};
  }
}

template <class R>
struct Overload {
  std::string name;
  int line;
  Open open;
  using Run = Answer<R> (*)(R&);
  Run in_library, with_no_policy, with_par;  // The last may be null.
};

template <class R>
std::vector<Overload<R>> every_overload() {
  std::vector<Overload<R>> found;
  for_every_algorithm<R>([&]<class Call>(const char* name, int line, Open open, auto has_policy, Call) {
    found.push_back(
        {name, line, open, answer_of<R, InLibrary, Call>, answer_of<R, WithNoPolicy, Call>, nullptr});
    if constexpr (has_policy) found.back().with_par = answer_of<R, WithPar, Call>;
  });
  return found;
}

// Makes equal whatever the standard leaves open.
template <class R>
void settle(R& ranges, Open open, typename R::It result) {
  const auto sort = [](auto first, auto last) {
    std::vector<typename R::T> values(first, last);
    std::sort(values.begin(), values.end());
    std::copy(values.begin(), values.end(), first);
  };
  const auto [first, middle, last] = ranges.a;
  switch (open) {
    case Open::nothing: return;
    case Open::all: return std::fill(first, last, ranges.value);
    case Open::from_result: return std::fill(result, last, ranges.value);
    case Open::before_result: return std::fill(first, result, ranges.value);
    case Open::order_around_result: return sort(first, result), sort(result, last);
    case Open::order_from_middle: return sort(middle, last);
    case Open::order_around_middle:
      return sort(first, middle), sort(middle == last ? last : std::next(middle), last);
  }
}

template <class R>
void expect_like_library(const Overload<R>& overload, bool with_par, std::size_t count) {
  SCOPED_TRACE(overload.name + (with_par ? " with par" : "") + " at line " + std::to_string(overload.line) +
               ", " + std::to_string(count) + " elements");
  R expected(count), got(count);
  const Answer<R> wanted = overload.in_library(expected);
  const Answer<R> answer = (with_par ? overload.with_par : overload.with_no_policy)(got);
  ASSERT_EQ(answer.text, wanted.text);
  if (with_par) {
    settle(expected, overload.open, wanted.place);
    settle(got, overload.open, answer.place);
  }
  const auto differs = std::mismatch(got.all.begin(), got.all.end(), expected.all.begin());
  ASSERT_TRUE(differs.first == got.all.end())
      << "at " << got.describe(differs.first) << ": " << *differs.first << ", not " << *differs.second;
}

}  // namespace lambdajit::test
