// The test for a byte shared between steps, against trying every pair of places.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "runtime/proof/prove.hpp"

namespace lambdajit::test {
namespace {

bool meet(const Footprint& a, std::int64_t i, const Footprint& b, std::int64_t j) {
  for (std::int64_t x = 0; x <= a.spread; x += std::max<std::int64_t>(a.stride, 1)) {
    for (std::int64_t y = 0; y <= b.spread; y += std::max<std::int64_t>(b.stride, 1)) {
      const std::int64_t gap = (b.step * j + b.offset + y) - (a.step * i + a.offset + x);
      if (gap > -b.width && gap < a.width) return true;
    }
  }
  return false;
}

std::set<std::int64_t> real_distances(const Footprint& a, const Footprint& b) {
  std::set<std::int64_t> distances;
  for (std::int64_t i = a.first; i <= a.last; ++i) {
    for (std::int64_t j = b.first; j <= b.last; ++j) {
      if (i != j && meet(a, i, b, j)) distances.insert(j - i);
    }
  }
  return distances;
}

class Conflicts : public ::testing::Test {
 protected:
  std::int64_t pick(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }

  Footprint any_footprint(bool with_stride) {
    Footprint print{.first = pick(0, 3), .step = pick(-6, 6), .offset = pick(-30, 30), .width = pick(1, 4)};
    print.last = print.first + pick(0, 4);
    if (with_stride) {
      print.stride = 4 * pick(1, 8);
      print.spread = print.stride * pick(1, 3);
    }
    return print;
  }

 private:
  std::mt19937_64 engine_;
};

TEST_F(Conflicts, NoneIsMissed) {
  int cleared = 0;
  for (int round = 0; round < 40'000; ++round) {
    const Footprint a = any_footprint(round % 2 == 0);
    Footprint b = any_footprint(round % 3 != 0);
    if (round % 5 != 0) b.step = a.step;
    if (find_conflict(a, b)) continue;
    ++cleared;
    ASSERT_TRUE(real_distances(a, b).empty()) << "round " << round;
  }
  EXPECT_GT(cleared, 4000);
}

TEST_F(Conflicts, EqualStepsGiveTheTrueAnswerAndARealDistance) {
  for (int round = 0; round < 20'000; ++round) {
    const Footprint a = any_footprint(false);
    Footprint b = any_footprint(false);
    b.step = a.step;
    const std::set<std::int64_t> real = real_distances(a, b);
    const std::optional<std::int64_t> found = find_conflict(a, b);
    ASSERT_TRUE(found ? real.contains(*found) : real.empty()) << "round " << round;
  }
}

}  // namespace
}  // namespace lambdajit::test
