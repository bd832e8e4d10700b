// Rows recovered from a flat index, and ranges split at tests on the index.
#include <gmock/gmock.h>

#include <climits>
#include <execution>
#include <lambdajit/lambdajit.hpp>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

class Segments : public TracedTest {
 protected:
  static constexpr int count = 3001;
  static constexpr const char* by_rows = "row by row";
  static constexpr const char* by_parts = "in parts that need no test";

  // Compares `function` on the indices from `first` with the plain loop. Gives the reason.
  template <class Index, class Function>
  std::string run(Index first, Function function) {
    std::vector<std::int64_t> expected(count), got(count);
    const CountingIterator<Index> begin(first);
    std::transform(begin, begin + count, expected.begin(), function);
    const Event call = observe(jit_on_cpu(), [&] {
                         lambdajit::transform(begin, begin + count, got.begin(), function);
                       }).last_call();
    EXPECT_TRUE(got == expected) << "from " << first << ": " << call;
    EXPECT_EQ(call.code, "jit") << call;
    return call.why;
  }

  const std::vector<int> table = seeded_values(1 << 14, -1000, 1000);
};

TEST_F(Segments, SignedDivisionForAnyDivisorAndOnBothSidesOfZero) {
  int divisor = 0;
  const auto coordinates = [&](int k) {
    return divisor == 0 ? 7 : std::int64_t{k / divisor} * 100'000 + table[5000 + k % divisor % 5000];
  };
  // After the first few, the divisor is no longer a constant.
  for (const int value : {100, -37, 64, 0, 1000, 1, -1, 3, 17, INT_MAX, INT_MIN}) {
    divisor = value;
    for (const int first : {0, -1500, INT_MIN + 1, INT_MAX - count}) {
      const std::string reason = run(first, coordinates);
      if (value != 0) EXPECT_THAT(reason, testing::HasSubstr(by_rows)) << value;
    }
  }
}

TEST_F(Segments, AnUnsignedIndexMayWrapAround) {
  const unsigned width = at_run_time(100U);
  const auto coordinates = [&](unsigned k) {
    return table[(3 - 2 * k) % width] + std::int64_t{table[k >> 20]} * (k / width);
  };
  for (const unsigned first : {0U, UINT_MAX - 1000, INT_MAX - 1000U})
    EXPECT_THAT(run(first, coordinates), testing::HasSubstr(by_rows));
}

TEST_F(Segments, CoordinatesMayBeNarrowedToInt) {
  const std::size_t width = at_run_time(std::size_t{100});
  std::size_t left = 0;
  const auto pair = [&](int x, int y) {
    const int* row = table.data() + 120 * std::size_t(y);
    return x >= 0 && x < 110 ? row[std::size_t(x)] - row[std::size_t(x + 1)] : std::int64_t{x} * 3;
  };
  const auto coordinates = [&](int k) { return pair(int(left + k % width), int(2 + k / width)); };
  for (const std::size_t value : {2UL, INT_MAX - 50UL, UINT_MAX - 50UL, 5UL << 32, ULONG_MAX - 50, 3UL}) {
    left = value;
    EXPECT_THAT(run(0, coordinates), testing::HasSubstr(by_rows)) << value;
  }
}

TEST_F(Segments, ClampedPeriodicAndSkippedBoundaries) {
  const int nx = at_run_time(50);
  const int ny = at_run_time(61);
  const auto neighbours = [&](int k) {
    const int x = k % nx, y = k / nx;
    if (x == 7 || y == ny - 1) return -1;
    return table[y * nx + std::max(x - 1, 0)] + 2 * table[y * nx + std::min(x + 1, nx - 1)] +
           3 * table[(y + 1) % ny * nx + (x + nx - 1) % nx] + 5 * table[x > 2 ? k - 3 : 2 - x];
  };
  EXPECT_THAT(run(0, neighbours), testing::HasSubstr(by_rows));
}

TEST_F(Segments, EveryComparisonChangesAtTheRightStep) {
  int bound = 0;
  const auto tests = [&](int k) {
    std::int64_t sum = 0;
    if (k < bound) sum += table[k & 1023];
    if (40 - k >= bound) sum += 3 * table[2000];
    if (unsigned(k) <= unsigned(bound)) sum += 5 * table[(k + 1) & 1023];
    if (3 * std::int64_t{k} > bound) sum += 7 * table[(k + 2) & 1023];
    if (k != bound) sum += 11 * table[(k + 3) & 1023];
    return sum;
  };
  for (const int value : {0, 1, -1, 77, 1499, -1500, INT_MAX, INT_MIN}) {
    bound = value;
    EXPECT_THAT(run(-1500, tests), testing::HasSubstr(by_parts));
  }
}

TEST_F(Segments, BandsLoseTheirBoundsTests) {
  const std::vector<int> offsets{-at_run_time(300), -1, 0, 1, 300};
  const int rows = at_run_time(count);
  const auto row = [&](int i) {
    int sum = 0;
    for (const int offset : offsets) {
      if (i + offset >= 0 && i + offset < rows) sum += table[i + offset];
    }
    return sum;
  };
  EXPECT_THAT(run(0, row), testing::HasSubstr(by_parts));
}

TEST_F(Segments, ReductionsAndCellsCarryOnFromRowToRow) {
  const int nx = at_run_time(130);
  const auto value = [&](int k) { return table[k / nx * 140 + k % nx]; };
  const CountingIterator<int> begin(0);
  const int expected = std::transform_reduce(begin, begin + count, 5, std::plus(), value);
  int reduced = 0;
  int cell = 5;
  const Events events = observe(jit_on_cpu(), [&] {
    reduced = lambdajit::transform_reduce(std::execution::par, begin, begin + count, 5, std::plus(), value);
    lambdajit::for_each(begin, begin + count, [&](int k) { cell += value(k); });
  });
  EXPECT_EQ(reduced, expected);
  EXPECT_EQ(cell, expected);
  for (const Event& call : events.of("call")) EXPECT_THAT(call.why, testing::HasSubstr(by_rows));
}

TEST_F(Segments, ShortRowsAreLeftAlone) {
  EXPECT_THAT(run(0, [&](int k) { return table[k / 3 * 4 + k % 3]; }),
              testing::Not(testing::HasSubstr(by_rows)));
}

}  // namespace
}  // namespace lambdajit::test
