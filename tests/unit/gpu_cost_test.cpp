// The choice of device, with times that the test supplies.
#include "runtime/schedule/gpu_cost.hpp"

#include <gtest/gtest.h>

#include "runtime/schedule/resident/account.hpp"

namespace lambdajit {
namespace {

constexpr GpuWork streaming{.steps = 1 << 24, .bytes = 12 << 24, .core_time = 10e6};
constexpr GpuWork heavy{.steps = 1 << 20, .bytes = 8 << 20, .core_time = 500e6};

TEST(GpuCost, UntrainedItFavoursHeavyWorkAndNotCopies) {
  const GpuCost cost;
  const Speed link;
  EXPECT_GT(cost.estimate(streaming, link), streaming.core_time);
  EXPECT_LT(cost.estimate(heavy, link), heavy.core_time / 64);
  EXPECT_GE(cost.estimate({.steps = 1}, link), GpuCost::least_time);
}

TEST(GpuCost, OneSlowCallIsForgivenAndTwoAreBelieved) {
  GpuCost cost;
  Speed link;
  const double modelled = cost.estimate(heavy, link);
  cost.record(heavy, 900e6, link);
  EXPECT_EQ(cost.estimate(heavy, link), modelled);
  cost.record(heavy, 900e6, link);
  EXPECT_NEAR(cost.estimate(heavy, link), 900e6, 1e3);
  const GpuWork larger{8 * heavy.steps, 8 * heavy.bytes, 8 * heavy.core_time};
  EXPECT_NEAR(cost.estimate(larger, link), 8 * 900e6, 900e6);
}

TEST(GpuCost, ACallThatIsMostlyCopiesTeachesOtherKernelsTheLink) {
  GpuCost cost;
  Speed link;
  for (int k = 0; k < 2; ++k) cost.record(streaming, streaming.bytes / 100, link);
  EXPECT_LT(GpuCost().estimate(streaming, link), streaming.core_time / 4);
}

TEST(RegionAccount, PaysOnceTheGainsCoverOneCopyAndThenFromTheStart) {
  std::atomic<bool> memory = false;
  Account account;
  const Span array{0, 1000};
  const auto calls_until_it_pays = [&] {
    int calls = 0;
    for (; !account.pays() && calls < 100; ++calls) account.add(memory, 300, array, array, 1);
    return calls;
  };
  EXPECT_EQ(calls_until_it_pays(), 7);
  account.close();
  EXPECT_EQ(calls_until_it_pays(), 1);
  account.close();  // That region was short, and lost.
  EXPECT_EQ(calls_until_it_pays(), 7);
}

TEST(RegionAccount, NeverPaysIfTheHostTakesTheArrayAtEachStep) {
  std::atomic<bool> memory = false;
  Account account;
  const Span array{0, 1000};
  for (int step = 0; step < 100; ++step) {
    account.add(memory, 300, array, array, 1);
    EXPECT_FALSE(account.pays());
    account.lend(array);
  }
}

}  // namespace
}  // namespace lambdajit
