// The short cuts that keep a call from losing to the library: each gives the right answer, and is taken.
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <deque>
#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <numeric>
#include <string>

#include "tests/support/inputs.hpp"

static int visits = 0;  // To the runtime.

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
extern "C" const char* __real_lambdajit_run(const lambdajit_call* call);
extern "C" const char* __wrap_lambdajit_run(const lambdajit_call* call) {
  ++visits;
  return __real_lambdajit_run(call);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace lambdajit::test {
namespace {

using std::execution::par;
constexpr int n = 100000;
const options on_threads{.device = device::cpu, .jit = jit_mode::off, .threads = 3};

std::atomic<int> comparisons, moves;

struct Counted {
  Counted(int value = 0) : value(value) {}  // NOLINT(google-explicit-constructor)
  Counted(const Counted& other) : value(other.value) { ++moves; }
  Counted& operator=(const Counted& other) { return ++moves, value = other.value, *this; }  // NOLINT
  bool operator<(const Counted& other) const { return ++comparisons, value < other.value; }
  bool operator==(const Counted& other) const { return ++comparisons, value == other.value; }
  int value;
};

template <class T = int>
std::vector<T> rising(int count = n) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = T(i);
  return values;
}

std::vector<Counted> shuffled() {
  std::vector<Counted> values = rising<Counted>();
  std::shuffle(values.begin(), values.end(), std::minstd_rand());
  return values;
}

bool is_rising(const std::vector<Counted>& values, int count = n) {
  for (int i = 0; i < count; ++i) {
    if (values[i].value != i) return false;
  }
  return true;
}

struct Work {
  int visits, comparisons, moves;
};

template <class Code>
Work work_of(Code code) {
  visits = comparisons = moves = 0;
  code();
  return {visits, comparisons, moves};
}

// The runtime has to see a site once.
template <class Code>
Work work_when_warm(Code code) {
  code();
  return work_of(code);
}

// As the dispatcher sees fit, and then on threads.
template <class Code>
void both_ways(Code code) {
  code();
  const scope forced(on_threads);
  code();
}

class ShortCuts : public ::testing::Test {
  void SetUp() override {
    std::vector<int> settles_the_environment(1);
    lambdajit::fill(par, settles_the_environment.begin(), settles_the_environment.end(), 0);
    if (lambdajit_watchers != 0) GTEST_SKIP() << "a setting watches every call";
  }
};

TEST_F(ShortCuts, AnEarlyMatchStaysOutOfTheRuntimeUnlessItIsWatched) {
  const auto values = rising();
  const auto find = [&](int sought) {
    EXPECT_EQ(lambdajit::find(par, values.begin(), values.end(), sought) - values.begin(), sought);
  };
  find(n);
  EXPECT_EQ(work_of([&] {
              for (int k = 0; k < 100; ++k) find(5);
            }).visits,
            0);
  for (int sought = 0; sought < n; sought += 1 + sought / 50) find(sought);
  const scope forced(on_threads);
  EXPECT_EQ(work_of([&] { find(5); }).visits, 1);
  for (const int sought : {127, 128, 2083, 2084, n - 1, n}) find(sought);
}

TEST_F(ShortCuts, APredicateKeepsItsStateBeyondTheFirstStretch) {
  const auto values = rising();
  for (const int last : {n - 1, 2, 5000, n - 1}) {
    const auto is_last = [left = last](int) mutable { return left-- == 0; };
    EXPECT_EQ(lambdajit::find_if(values.begin(), values.end(), is_last) - values.begin(), last);
  }
}

TEST_F(ShortCuts, AByteIsFoundOnlyIfItEqualsTheValue) {
  static_assert(detail::seeks_byte<std::string::iterator, int>() && !detail::seeks_byte<char*, double>());
  const auto check = [](const auto& bytes) {
    for (const int sought : {-256, -200, -1, 0, 7, 200, 255, 256, 263}) {
      EXPECT_EQ(lambdajit::find(bytes.begin(), bytes.end(), sought),
                std::find(bytes.begin(), bytes.end(), sought));
    }
  };
  both_ways([&] { check(rising<signed char>(300)), check(rising<unsigned char>(300)); });
}

TEST_F(ShortCuts, BlocksOfBytesFindEveryDifference) {
  static_assert(detail::compares_as_bytes<std::vector<short>::iterator, const short*>());
  static_assert(!detail::compares_as_bytes<float*, float*>() && !detail::compares_as_bytes<char*, short*>());
  const auto a = rising<short>(1100);
  both_ways([&] {
    EXPECT_TRUE(lambdajit::equal(par, a.begin(), a.end(), a.begin()));
    for (int place = 0; place < 1100; ++place) {
      auto b = a;
      b[place] = short(place % 2 == 0 ? -1 : 0x7f00);
      ASSERT_FALSE(lambdajit::equal(par, a.begin(), a.end(), b.cbegin()));
      ASSERT_EQ(lambdajit::mismatch(par, a.begin(), a.end(), b.cbegin(), b.cend()).first, a.begin() + place);
      ASSERT_EQ(lambdajit::lexicographical_compare(par, a.begin(), a.end(), b.begin(), b.end()), a < b);
    }
  });
}

TEST_F(ShortCuts, SearchesForRunsAgreeWithTheLibraryAfterAnyNumberOfFalseStarts) {
  both_ways([] {
    for (unsigned seed = 1; seed < 300; ++seed) {
      const auto text = seeded_values(seed * seed % 700, 0, 1 + int(seed % 3), seed);
      const auto word = seeded_values(seed % 8, 0, 1, seed + 1);
      const auto a = text.begin(), z = text.end();
      ASSERT_EQ(lambdajit::search(a, z, word.begin(), word.end()),
                std::search(a, z, word.begin(), word.end()));
      ASSERT_EQ(lambdajit::find_end(par, a, z, word.begin(), word.end()),
                std::find_end(a, z, word.begin(), word.end()));
      ASSERT_EQ(lambdajit::search_n(par, a, z, word.size(), 1), std::search_n(a, z, word.size(), 1));
    }
  });
}

TEST_F(ShortCuts, ARunIsFoundOnEitherSideOfWhatTheLibraryTries) {
  for (const int size : {1, 2, 3}) {
    const std::vector<int> word(size, 1);
    for (int place = 0; place + size <= 1100; ++place) {
      std::vector<int> text(1100);
      std::fill_n(text.begin() + place, size, 1);
      const auto a = text.begin(), z = text.end();
      ASSERT_EQ(lambdajit::search(a, z, word.begin(), word.end()) - a, place);
      ASSERT_EQ(lambdajit::find_end(a, z, word.begin(), word.end()) - a, place);
      ASSERT_EQ(lambdajit::search_n(a, z, size, 1) - a, place);
      text[place] = 0;
      ASSERT_EQ(lambdajit::find_end(a, z, word.begin(), word.end()), z);
      ASSERT_EQ(lambdajit::search_n(a, z, size, 1), z);
    }
  }
  const auto values = rising<short>();
  const auto a = values.begin(), z = values.end();
  EXPECT_EQ(work_of([&] {
              EXPECT_EQ(lambdajit::search(a, z, a + 3, a + 9), a + 3);
              EXPECT_EQ(lambdajit::find_end(a, z, z - 9, z - 3), z - 9);
              EXPECT_EQ(lambdajit::search_n(a, z, 1, 3), a + 3);
            }).visits,
            0);
}

TEST_F(ShortCuts, WhatIsPartitionedAlreadyIsNotMoved) {
  const auto is_low = [](const Counted& element) { return element.value < n / 3; };
  auto values = rising<Counted>();
  const auto a = values.begin(), z = values.end();
  EXPECT_EQ(work_of([&] {
              EXPECT_EQ(lambdajit::stable_partition(par, a, z, is_low) - a, n / 3);
              lambdajit::nth_element(par, a, a + n / 2, z);
            }).moves,
            0);
  EXPECT_TRUE(is_rising(values));
  for (const int stray : {n / 3, n / 3 + 1, n - 1}) {
    const auto is_chosen = [stray](int value) { return value < n / 3 || value == stray; };
    auto numbers = rising(), stable = numbers, expected = numbers;
    std::stable_partition(expected.begin(), expected.end(), is_chosen);
    EXPECT_EQ(lambdajit::stable_partition(par, stable.begin(), stable.end(), is_chosen) - stable.begin(),
              n / 3 + 1);
    EXPECT_TRUE(stable == expected);
    EXPECT_EQ(lambdajit::partition(par, numbers.begin(), numbers.end(), is_chosen) - numbers.begin(),
              n / 3 + 1);
    EXPECT_TRUE(std::is_partitioned(numbers.begin(), numbers.end(), is_chosen));
    std::sort(numbers.begin(), numbers.end());
    EXPECT_TRUE(numbers == rising());
  }
}

TEST_F(ShortCuts, IncludesDecidesEarlyIfItCan) {
  auto evens = rising();
  for (int& value : evens) value *= 2;
  for (const int last : {7, 8, 1021, 1022, 1023, 1024, 1025, 1026, 2 * n - 2, 2 * n}) {
    const std::vector<int> sought{2, 4, last};
    const Work work = work_of([&] {
      EXPECT_EQ(lambdajit::includes(par, evens.begin(), evens.end(), sought.begin(), sought.end()),
                last % 2 == 0 && last < 2 * n);
    });
    if (last < 1000) EXPECT_EQ(work.visits, 0);
  }
}

TEST_F(ShortCuts, SearchNSkips) {
  std::vector<Counted> values(n);
  std::fill_n(values.begin() + 70123, 1000, 1);
  const Work work = work_of([&] {
    EXPECT_EQ(lambdajit::search_n(par, values.begin(), values.end(), 1000, Counted(1)) - values.begin(),
              70123);
  });
  EXPECT_LT(work.comparisons, n / 20);
}

TEST_F(ShortCuts, ASortOfAMonotonicRangeIsOnePass) {
  auto values = rising<Counted>();
  const auto sort = [&] { lambdajit::stable_sort(par, values.begin(), values.end()); };
  const Work ascending = work_of(sort);
  EXPECT_EQ(std::pair(ascending.comparisons, ascending.moves), std::pair(n - 1, 0));
  std::ranges::reverse(values);
  EXPECT_EQ(work_of(sort).comparisons, n - 1);
  EXPECT_TRUE(is_rising(values));
  std::swap(values[n - 2], values[n - 1]);
  sort();
  EXPECT_TRUE(is_rising(values));

  auto integers = rising();
  EXPECT_EQ(work_of([&] { lambdajit::sort(integers.begin(), integers.end(), std::greater<>()); }).visits, 0);
  EXPECT_TRUE(std::equal(integers.rbegin(), integers.rend(), rising().begin()));
}

TEST_F(ShortCuts, ADescentWithTiesIsNotJustReversed) {
  auto values = rising(100);
  lambdajit::stable_sort(par, values.begin(), values.end(), [](int a, int b) { return a / 2 > b / 2; });
  EXPECT_EQ(std::pair(values[0], values[1]), std::pair(98, 99));
}

TEST_F(ShortCuts, ASortOnThreadsMovesAnElementAtMostTwice) {
  const scope forced(on_threads);
  auto values = shuffled(), others = values;
  const Work unstable = work_of([&] { lambdajit::sort(par, values.begin(), values.end()); });
  const Work stable = work_of([&] { lambdajit::stable_sort(par, others.begin(), others.end()); });
  EXPECT_TRUE(is_rising(values) && is_rising(others));
  EXPECT_LE(std::max(unstable.moves, stable.moves), 2 * std::ssize(values));
}

TEST_F(ShortCuts, AMergeInPlaceLeavesSettledElementsAlone) {
  const auto work_for = [](int from, auto... policy) {
    auto values = rising<Counted>();
    std::rotate(values.begin() + from, values.begin() + from + 1, values.end());
    const Work work =
        work_of([&] { lambdajit::inplace_merge(policy..., values.begin(), values.end() - 1, values.end()); });
    EXPECT_TRUE(is_rising(values));
    return work;
  };
  EXPECT_LT(work_for(n - 9).moves, 20);
  EXPECT_LT(work_for(n - 9, par).moves, 20);
  EXPECT_EQ(work_for(n - 1, par).moves, 0);

  auto values = rising<Counted>();
  std::swap(values[n / 2 - 1], values[n / 2]);
  EXPECT_LT(work_of([&] {
              lambdajit::inplace_merge(par, values.begin(), values.begin() + n / 2, values.end());
            }).moves,
            20);
  EXPECT_TRUE(is_rising(values));
}

TEST_F(ShortCuts, AFewElementsAreMergedInByBisection) {
  const auto by_tens = [](const Counted& a, const Counted& b) {
    return ++comparisons, a.value / 10 < b.value / 10;
  };
  for (const int middle : {1, 2, 9, 2991, 2998, 2999}) {
    const auto numbers = seeded_values(3000, 0, 499, middle);
    std::vector<Counted> got(numbers.begin(), numbers.end());
    std::stable_sort(got.begin(), got.begin() + middle, by_tens);
    std::stable_sort(got.begin() + middle, got.end(), by_tens);
    auto want = got;
    std::inplace_merge(want.begin(), want.begin() + middle, want.end(), by_tens);
    const Work work = work_of(
        [&] { lambdajit::inplace_merge(par, got.begin(), got.begin() + middle, got.end(), by_tens); });
    EXPECT_LT(work.comparisons, 150) << middle;
    EXPECT_TRUE(got == want) << middle;
  }
}

TEST_F(ShortCuts, NumbersThatNoSortWouldChangeAreLeftAlone) {
  auto values = rising<double>();
  values[7] = values[8];
  const auto sort = [&] { lambdajit::sort(values.begin(), values.end()); };
  EXPECT_EQ(work_of(sort).visits, 0);
  values[1] = -0.0;
  auto want = values;
  std::sort(want.begin(), want.end());
  EXPECT_EQ(work_of(sort).visits, 1);
  EXPECT_TRUE(values == want && std::signbit(values[0]) == std::signbit(want[0]));
}

TEST_F(ShortCuts, WhatComesBeforeTheFirstRemovalIsNotMoved) {
  const scope forced(on_threads);
  auto values = rising<Counted>();
  values[n - 5] = values[n - 6];
  auto others = values;
  const auto a = values.begin(), z = values.end();
  EXPECT_LT(work_of([&] { EXPECT_EQ(lambdajit::unique(par, a, z), z - 1); }).moves, 20);
  EXPECT_TRUE(is_rising(values, n - 5) && values[n - 5].value == n - 4);
  values = others;
  const auto is_twin = [](const Counted& element) { return element.value == n - 6; };
  EXPECT_LT(work_of([&] { EXPECT_EQ(lambdajit::remove_if(par, a, z, is_twin), z - 2); }).moves, 20);
  EXPECT_TRUE(is_rising(values, n - 6) && values[n - 6].value == n - 4);
}

TEST_F(ShortCuts, ATrimmedMergeIsStable) {
  const auto by_tens = [](int a, int b) { return a / 10 < b / 10; };
  for (unsigned seed = 1; seed < 200; ++seed) {
    auto got = seeded_values(60, 0, 49, seed);
    const int middle = int(seed % 61);
    std::stable_sort(got.begin(), got.begin() + middle, by_tens);
    std::stable_sort(got.begin() + middle, got.end(), by_tens);
    auto want = got;
    std::inplace_merge(want.begin(), want.begin() + middle, want.end(), by_tens);
    lambdajit::inplace_merge(par, got.begin(), got.begin() + middle, got.end(), by_tens);
    ASSERT_EQ(got, want);
  }
}

TEST_F(ShortCuts, ARotationSwapsEachElementAtMostOnceOrMovesBytes) {
  both_ways([] {
    for (const int middle : {0, 1, 256, 257, 1000, 3333, 5000, 6180, 9743, 9744, 9999, 10000}) {
      auto got = rising(10000), want = got;
      std::rotate(want.begin(), want.begin() + middle, want.end());
      lambdajit::rotate(got.begin(), got.begin() + middle, got.end());
      ASSERT_EQ(got, want) << middle;
    }
  });
  auto values = rising();
  EXPECT_EQ(
      work_when_warm([&] { lambdajit::rotate(values.begin(), values.begin() + 1, values.end()); }).visits, 0);
  auto counted = rising<Counted>();
  EXPECT_EQ(
      work_of([&] { lambdajit::rotate(par, counted.begin(), counted.begin() + n / 2, counted.end()); }).moves,
      3 * n / 2);
}

TEST_F(ShortCuts, AShiftOfTrivialElementsIsTheLibrarys) {
  auto values = rising();
  EXPECT_EQ(work_of([&] { lambdajit::shift_right(values.begin(), values.end(), n / 3); }).visits, 0);
  EXPECT_EQ(work_of([&] { lambdajit::shift_left(values.begin(), values.end(), n / 3); }).visits, 0);
  EXPECT_TRUE(std::equal(values.begin(), values.end() - n / 3, rising().begin()));
}

TEST_F(ShortCuts, ASetOperationComparesInOnePass) {
  const scope forced(on_threads);
  const auto a = rising<Counted>(), b = rising<Counted>();
  std::vector<Counted> out(n);
  const Work library =
      work_of([&] { std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), out.begin()); });
  out.assign(n, -1);
  const Work ours = work_of([&] {
    EXPECT_EQ(lambdajit::set_intersection(par, a.begin(), a.end(), b.begin(), b.end(), out.begin()),
              out.end());
  });
  EXPECT_TRUE(is_rising(out));
  EXPECT_LT(ours.comparisons, 1.1 * library.comparisons);
  EXPECT_EQ(ours.moves, n);
}

TEST_F(ShortCuts, APartialSortOfAFewIsAHeap) {
  auto values = shuffled();
  std::vector<Counted> least(10);
  EXPECT_LT(work_when_warm([&] {
              lambdajit::partial_sort_copy(par, values.begin(), values.end(), least.begin(), least.end());
            }).moves,
            n / 20);
  EXPECT_LT(
      work_of([&] { lambdajit::partial_sort(par, values.begin(), values.begin() + 10, values.end()); }).moves,
      n / 20);
  EXPECT_TRUE(is_rising(values, 10) && is_rising(least, 10));
}

TEST_F(ShortCuts, AScanOfDoublesFromAnIntGivesTheSequentialSums) {
  const scope forced({.device = device::cpu, .jit = jit_mode::off, .threads = 3, .record = true});
  const auto device_for = [](double odd_one, int start) {
    std::vector<double> in(n, 2.75), got(n), want(n);
    in[n / 2] = odd_one;
    std::exclusive_scan(in.begin(), in.end(), want.begin(), start);
    lambdajit::exclusive_scan(par, in.begin(), in.end(), got.begin(), start);
    EXPECT_TRUE(got == want) << odd_one << " from " << start;
    return last_decision()->device;
  };
  EXPECT_EQ(device_for(0.5, 0), device::cpu);
  EXPECT_EQ(device_for(0.5, -9), device::serial);
  device_for(-0.5, 0);
  device_for(std::nextafter(1.0, 0.0), 0);
}

TEST_F(ShortCuts, ADequeIsCopiedAndFilledBySegments) {
  static_assert(detail::copies_as_bytes<std::deque<int>::const_iterator, int*>());
  both_ways([] {
    const auto values = rising();
    std::deque<int> queue(n);
    lambdajit::copy(par, values.begin(), values.end(), queue.begin());
    EXPECT_TRUE(std::ranges::equal(queue, values));
    lambdajit::fill(par, queue.begin() + 1, queue.end() - 1, -1);
    EXPECT_EQ(std::ranges::count(queue, -1), n - 2);
  });
}

}  // namespace
}  // namespace lambdajit::test
