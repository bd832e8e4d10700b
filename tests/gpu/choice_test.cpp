// Under `auto`. What depends on measured times is tested on the cost model alone, in tests/unit.
#include <atomic>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

options unforced() { return {.jit = jit_mode::always, .threads = 1}; }

// Thousands of dependent operations for four bytes each way.
unsigned churn(unsigned v, int rounds) {
  for (int k = 0; k < rounds; ++k) v = (v ^ (v >> 7)) * 2654435761U + (v & 1 ? k : 3);
  return v;
}

TEST_F(SimulatedGpuTest, AProgramThatCannotGainNeverStartsCuda) {
  const auto small_calls = [&] {
    std::vector<float> values(1000);
    const scope automatic(unforced());
    for (int round = 0; round < 500; ++round)
      lambdajit::for_each(values.begin(), values.end(), [](float& v) { v += 1; });
    std::exit(int(calls_of("cuInit")) + (values[0] == 500 ? 0 : 9));
  };
  EXPECT_EXIT(small_calls(), ::testing::ExitedWithCode(0), "");
}

TEST_F(SimulatedGpuTest, HeavyWorkStartsCudaAndTriesTheGpu) {
  std::vector<unsigned> values(60'000, 1);
  // The simulated device would take minutes, so the try is made to fail, and the CPU finishes.
  fail("cuLaunchKernel", 0, 719);
  int calls = 0;
  const int rounds = at_run_time(3000);
  for (bool has_tried = false; !has_tried && calls < 2000; ++calls) {
    const Events events = observe(unforced(), [&] {
      lambdajit::for_each(values.begin(), values.end(), [rounds](unsigned& v) { v = churn(v, rounds); });
    });
    has_tried = events.count("copy") > 0;
  }
  EXPECT_LT(calls, 2000);
  unsigned expected = 1;
  while (calls-- > 0) expected = churn(expected, rounds);
  EXPECT_EQ(values, std::vector<unsigned>(60'000, expected));
}

TEST_F(GpuTest, AtomicsAndExactSumsStayOnTheCpuUnlessForced) {
  const auto in = seeded_values<unsigned>(200'000, 0, 9);
  // Only a GPU that has started is considered.
  run_there([&] { lambdajit::reduce(par, in.begin(), in.end()); });
  std::atomic<unsigned> sum = 0;
  EXPECT_THAT(refusal([&] { lambdajit::for_each(par, in.begin(), in.end(), [&](unsigned v) { sum += v; }); },
                      unforced()),
              HasSubstr("other threads may share the atomics"));
  EXPECT_EQ(sum, std::reduce(in.begin(), in.end()));

  options exact = unforced();
  exact.math = math_mode::exact;
  EXPECT_THAT(refusal([&] { EXPECT_EQ(lambdajit::reduce(par, in.begin(), in.end(), 0.0), sum); }, exact),
              HasSubstr("exact maths"));
}

}  // namespace
}  // namespace lambdajit::test
