#include <cmath>
#include <numeric>

#include "lambdajit/algorithms/filter.hpp"
#include "lambdajit/algorithms/scan.hpp"
#include "lambdajit/algorithms/sort.hpp"
#include "lambdajit/decisions.hpp"
#include "lambdajit/region.hpp"
#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

class Verify : public RuntimeTest {
 protected:
  // Gives the verdict on the last call, with its reason.
  std::string verdict(const std::function<void()>& code, options given = jit_on_cpu()) {
    given.verify = true;
    const std::vector<Event> found = observe(given, code).of("verify");
    if (found.empty()) return "none";
    return found.back().args.at("verdict") + (found.back().reason.empty() ? "" : ": " + found.back().reason);
  }

  // With the default device, so a call this small gets no threads.
  template <class Function>
  std::string verdict_on_par(int count, Function function) {
    return verdict([&] { lambdajit::for_each_n(policy::par, CountingIterator(0), count, function); }, {});
  }
};

TEST_F(Verify, ARightCallTakesEffectOnce) {
  std::vector<int> expected = in;
  long expected_sum = 0;
  long sum = 0;
  const auto update = [](long& total) { return [&total](int& x) { total += x = 3 * x + 1; }; };
  std::for_each(expected.begin(), expected.end(), update(expected_sum));
  EXPECT_EQ(verdict([&] { lambdajit::for_each(in.begin(), in.end(), update(sum)); }), "agrees");
  EXPECT_EQ(in, expected);
  EXPECT_EQ(sum, expected_sum);
}

TEST_F(Verify, ACallablesOwnStateAdvancesOnce) {
  const auto number = [next = 0](int& x) mutable { x = next++; };
  EXPECT_EQ(verdict([&] { lambdajit::for_each(in.begin(), in.end(), number); }), "agrees");
  EXPECT_EQ(in.back(), n - 1);
}

TEST_F(Verify, AProvenDependenceIsReportedDirectly) {
  int* const data = in.data();
  EXPECT_EQ(verdict_on_par(50, [=](int i) { data[i + 1] = data[i] + 1; }),
            "dependent: element i writes what element i+1 reads, through `data`");
}

TEST_F(Verify, ADependenceInTheDataNamesTheIndexAndBothValues) {
  std::vector<int> places{0, 1, 2, 3, 4, 5, 6, 7};
  std::vector<int> target(8);
  const auto scatter = [&](int i) { target[places[i]] = 100 + i; };
  EXPECT_EQ(verdict_on_par(8, scatter), "agrees");
  places[6] = 2;
  EXPECT_EQ(verdict_on_par(8, scatter),
            "dependent: `target`[2] is 102 with the elements run backwards, but 106 in order");
}

TEST_F(Verify, ALostUpdateIsFoundThoughAnyOrderGivesTheSame) {
  std::vector<int> counts(4);
  int* const bins = counts.data();
  std::iota(in.begin(), in.end(), 0);
  EXPECT_EQ(verdict_on_par(40, [&](int i) { ++bins[in[i] & 3]; }),
            "dependent: `bins`[0] is 5 if two threads run their halves at once, but 10 in order");
  EXPECT_THAT(counts, ElementsAre(10, 10, 10, 10));
}

TEST_F(Verify, AnElementThatChangesWhatAllRead) {
  std::vector<float> values{2, 4, 6};
  EXPECT_EQ(verdict_on_par(3, [&](int i) { values[i] /= values[0]; }),
            "dependent: at element 1, `values`[1] is 2 with the elements run backwards, but 4 in order");
}

TEST_F(Verify, ACopyReachesNoFurtherThanItsArrayOnTheStack) {
  int small[4] = {};
  int* const middle = at_run_time(small + 2);
  const std::vector<signed char> shifts{-2, 1, 0, -1};
  EXPECT_EQ(verdict_on_par(4, [middle, shift = shifts.data()](int i) { middle[shift[i]] += i + 1; }),
            "agrees");
  EXPECT_THAT(small, ElementsAre(1, 4, 3, 2));
}

TEST_F(Verify, AFloatingPointSumHasATolerance) {
  const std::vector<float> values = seeded_values(50'000, -1.0F, 1.0F);
  const auto sum_with = [&](auto op) {
    return verdict([&] { lambdajit::reduce(policy::par, values.begin(), values.begin() + n, 0.0F, op); });
  };
  EXPECT_EQ(sum_with(std::plus<>()), "agrees");
  EXPECT_THAT(sum_with(std::minus<>()),
              ::testing::MatchesRegex("differs: the result is .* on cpu, but .* in order"));
  std::vector<float> sums(values.size());
  EXPECT_EQ(
      verdict([&] { lambdajit::inclusive_scan(policy::par, values.begin(), values.end(), sums.begin()); }),
      "agrees");
}

TEST_F(Verify, WhatTheStandardLeavesOpenIsNoFault) {
  std::vector<int> expected = in;
  const auto is_odd = [](int x) { return x % 2 != 0; };
  std::erase_if(expected, is_odd);
  EXPECT_EQ(
      verdict([&] { in.erase(lambdajit::remove_if(policy::par, in.begin(), in.end(), is_odd), in.end()); }),
      "agrees");
  EXPECT_EQ(in, expected);
  EXPECT_EQ(verdict([&] {
              lambdajit::sort(policy::par, in.begin(), in.end(), [](int a, int b) { return a % 8 < b % 8; });
            }),
            "not verified: elements that tie may come in any order");
}

TEST_F(Verify, EffectsAndUnknownFootprintsAreListedAndRunOnce) {
  std::atomic<int> calls = 0;
  EXPECT_THAT(verdict_on_par(9, [&](int) { ++calls; }),
              StartsWith("not verified: an element uses an atomic"));
  EXPECT_EQ(calls, 9);
  int value = 0;
  const std::vector<int*> pointers{&value};
  EXPECT_THAT(verdict_on_par(1, [&](int i) { ++*pointers[i]; }),
              StartsWith("not verified: it is not known what"));
  EXPECT_EQ(value, 1);
}

TEST_F(Verify, NestedCallsOnColumnsLeaveEachOtherAlone) {
  constexpr int columns = 20;
  std::vector<int> matrix(n);
  const auto add_to_column = [&](int column) {
    lambdajit::for_each_n(CountingIterator(0), n / columns,
                          [top = &matrix[column]](int row) { ++top[row * columns]; });
  };
  options given = jit_on_cpu();
  given.verify = true;
  const std::vector<Event> found =
      observe(given, [&] {
        lambdajit::for_each_n(policy::par, CountingIterator(0), columns, add_to_column);
      }).of("verify");
  EXPECT_EQ(std::ranges::count(found, "agrees", &Event::name), columns);
  EXPECT_EQ(matrix, std::vector(n, 1));
}

TEST_F(Verify, FollowsACalleeKnownOnlyAtRunTime) {
  const auto callee = at_run_time(+[](int* place) { ++*place; });
  EXPECT_EQ(verdict_on_par(9, [&](int i) { callee(&in[i]); }), "agrees");
}

TEST_F(Verify, ChecksEachCallOfARegion) {
  out.assign(n, 1);
  const Events events = observe({.jit = jit_mode::always, .verify = true}, [&] {
    region([&] {
      for (int k = 0; k < 2; ++k) lambdajit::for_each(out.begin(), out.end(), [](int& x) { x *= 3; });
    });
  });
  EXPECT_EQ(std::ranges::count(events.of("verify"), "agrees", &Event::name), 2);
  EXPECT_EQ(out, std::vector(n, 9));
}

TEST_F(Verify, TheLogNamesTheSiteOnce) {
  std::vector<std::string> lines;
  set_log_handler([&](log_level, std::string_view line) { lines.emplace_back(line); });
  float sum = 0;
  for (int k = 0; k < 2; ++k) verdict_on_par(5, [&](int i) { sum += float(i); });
  set_log_handler({});
  EXPECT_THAT(
      lines,
      ElementsAre(::testing::ContainsRegex(
          "verify_test.cpp:[0-9]+.*: the elements depend on each other: every element updates `sum`")));
}

}  // namespace
}  // namespace lambdajit::test
