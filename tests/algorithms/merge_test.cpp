// Merges and set operations beside the library's, to the byte and with nothing written behind the output.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <lambdajit/algorithms/merge.hpp>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using ::testing::HasSubstr;

class Merges : public TracedTest, public ::testing::WithParamInterface<device> {
 protected:
  struct Row {
    int key, origin, rest;
  };
  const int count = GetParam() == device::cuda ? 2500 : 90'001;

  template <class T>
  static std::vector<T> sorted(int length, int highest, unsigned seed) {
    const std::vector<int> numbers = seeded_values(length, 0, highest, seed);
    std::vector<T> values(numbers.begin(), numbers.end());
    std::ranges::sort(values);
    return values;
  }

  template <class T, class Less, class Ours, class Theirs>
  Event expect_one(const std::vector<T>& a, const std::vector<T>& b, Less less, Ours ours, Theirs theirs) {
    std::vector<T> got(a.size() + b.size() + 1, T{-7}), expected = got;
    const auto end =
        theirs(a.begin(), a.end(), b.begin(), b.end(), expected.begin(), less) - expected.begin();
    options given = jit_on_cpu();
    given.device = GetParam();
    const Event call =
        observe(given, [&] {
          EXPECT_EQ(ours(a.begin(), a.end(), b.begin(), b.end(), got.begin(), less) - got.begin(), end);
        }).last_call();
    EXPECT_EQ(std::memcmp(got.data(), expected.data(), sizeof(T) * got.size()), 0) << call;
    return call;
  }

  // Gives where each ran.
  template <class T, class Less>
  std::vector<std::string> expect_all(const std::vector<T>& a, const std::vector<T>& b, Less less) {
    std::vector<std::string> places;
    const auto check = [&](auto ours, auto theirs) {
      const Event call = expect_one(a, b, less, ours, theirs);
      places.push_back(call.device + " " + call.code + ": " + call.reason);
    };
    check(lambdajit::merge, [](auto... all) { return std::merge(all...); });
    check(lambdajit::set_union, [](auto... all) { return std::set_union(all...); });
    check(lambdajit::set_intersection, [](auto... all) { return std::set_intersection(all...); });
    check(lambdajit::set_difference, [](auto... all) { return std::set_difference(all...); });
    check(lambdajit::set_symmetric_difference,
          [](auto... all) { return std::set_symmetric_difference(all...); });
    return places;
  }

  static auto are_all_compiled() {
    return testing::Each(testing::StartsWith(GetParam() == device::cuda ? "cuda jit" : "cpu jit"));
  }
};

TEST_P(Merges, RecordsWithFewOrManyEqualKeys) {
  const auto rows = [](int length, int highest, int origin) {
    std::vector<Row> made;
    for (const int key : sorted<int>(length, highest, origin))
      made.push_back({key, origin, int(made.size())});
    return made;
  };
  const auto by_key = [](const Row& a, const Row& b) { return a.key < b.key; };
  for (const int highest : {0, 5, count / 3, 50 * count}) {
    for (const auto& [length, length2] : {std::pair(count, count / 2), {7, count}, {count, 0}, {0, 33}})
      EXPECT_THAT(expect_all(rows(length, highest, 1), rows(length2, highest + highest / 4, 2), by_key),
                  are_all_compiled());
  }
}

// The GPU gives such a call back, and the CPU's code goes on alone.
TEST_P(Merges, RangesThatAreNotInOrderGiveTheLibrarysResult) {
  std::vector<double> a = sorted<double>(count, count, 1), b = sorted<double>(count / 3, count, 2);
  EXPECT_THAT(expect_all(a, b, std::less()), are_all_compiled());
  std::swap(b[b.size() / 2], b.back());
  expect_all(a, b, std::less());
  a[count / 4] = b[b.size() / 7] = NAN;
  expect_all(a, b, std::less());
  std::ranges::fill(a, NAN);
  expect_all(a, b, std::less());
  expect_all(b, a, std::less());
  expect_all(seeded_values(count, -9.0, 9.0, 3), seeded_values(count, -9.0, 9.0, 4), std::less());
}

TEST_P(Merges, WhatCouldTellTheDifferenceRunsInOrder) {
  std::vector<int> a = sorted<int>(count, count, 1), b = sorted<int>(count, count, 2);
  const auto reason = [&](auto less) {
    const Event call =
        expect_one(a, b, less, lambdajit::merge, [](auto... all) { return std::merge(all...); });
    EXPECT_EQ(call.device, "serial") << call;
    return call.reason;
  };
  b.back() = 2 * count;  // The library never compares what follows.
  b.push_back(-1);
  EXPECT_THAT(reason([](int x, int y) { return -1'000'000 / (x + 1) < -1'000'000 / (y + 1); }),
              HasSubstr("never compares"));
  long calls = 0;
  EXPECT_THAT(reason([&calls](int x, int y) { return ++calls, x < y; }), HasSubstr("calls"));

  // The output runs after the first range, and never catches it up.
  std::vector<int> both(a.size() + 100), expected(both.size());
  std::ranges::copy(a, both.begin() + 100);
  std::merge(a.begin(), a.end(), b.begin(), b.begin() + 100, expected.begin());
  const Event call =
      observe(jit_on_cpu(), [&] {
        lambdajit::merge(both.begin() + 100, both.end(), b.begin(), b.begin() + 100, both.begin());
      }).last_call();
  EXPECT_TRUE(both == expected && call.device == "serial") << call;
  const auto was = a;
  observe(jit_on_cpu(), [&] {
    a.erase(lambdajit::set_difference(a.begin(), a.end(), b.begin(), b.end(), a.begin()), a.end());
  });
  expected.erase(std::set_difference(was.begin(), was.end(), b.begin(), b.end(), expected.begin()),
                 expected.end());
  EXPECT_TRUE(a == expected);
}

INSTANTIATE_TEST_SUITE_P(Devices, Merges, ::testing::Values(device::cpu, device::cuda),
                         [](const auto& each) { return each.param == device::cuda ? "Gpu" : "Cpu"; });

}  // namespace
}  // namespace lambdajit::test
