// Pieces, and what becomes of a call when the GPU fails or is too small.
#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

constexpr int out_of_memory = 2;
constexpr int launch_failed = 719;

// In place and summed, so a step that ran twice or never would show in both.
class GpuFailure : public SimulatedGpuTest {
 protected:
  Events step_all() {
    long sum = 0;
    const Events events = observe(on_gpu(), [&] {
      sum = lambdajit::transform_reduce(par, Count(0), Count(int(values.size())), 5L, std::plus<>{},
                                        [&](int i) { return values[i] += table[i % 251U * 3]; });
    });
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] += table[i % 251 * 3];
    EXPECT_EQ(values, expected);
    EXPECT_EQ(sum, std::reduce(expected.begin(), expected.end(), 5L));
    return events;
  }

  const std::vector<long> table = seeded_values<long>(751, 1, 99, 2);
  std::vector<long> values = seeded_values<long>(60'001, 0, 999);
  std::vector<long> expected = values;
};

TEST_F(GpuFailure, DataLargerThanTheDeviceGoesThroughInPieces) {
  shrink_to(200 << 10);
  const long before = calls_of("kernel");
  const Events events = step_all();
  EXPECT_EQ(events.last_call().device, "cuda") << events;
  EXPECT_GT(calls_of("kernel") - before, 4);
  // The table goes once for each length of piece that is tried, and not once for each piece.
  const auto tables = std::ranges::count(events.of("copy"), std::int64_t(8 * table.size()), &Event::bytes);
  EXPECT_LE(tables, 4);
}

TEST_F(GpuFailure, PiecesGoThroughAnyNumberOfStreams) {
  for (const std::string pin : {"streams=1", "streams=2"}) {
    shrink_to(200 << 10);
    const scope pinned({.schedule = pin});
    const long before = calls_of("kernel");
    EXPECT_THAT(step_all().last_call().why, testing::AllOf(HasSubstr("device is set to"), HasSubstr(pin)));
    EXPECT_GT(calls_of("kernel") - before, 2);
  }
}

TEST_F(GpuFailure, TheCpuFinishesAfterAnyFailure) {
  for (const char* function :
       {"kernel", "cuLaunchKernel", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuStreamWaitEvent"}) {
    for (const int nth : {1, 5}) {
      shrink_to(200 << 10);
      fail(function, nth, launch_failed);
      const Event call = step_all().last_call();
      EXPECT_EQ(call.device, "cpu") << function << " " << nth;
      EXPECT_THAT(call.why, HasSubstr("CUDA_ERROR_LAUNCH_FAILED"));
      if (nth == 5 && function == std::string("kernel"))
        EXPECT_THAT(call.why, HasSubstr("the GPU had finished"));
      TearDown();
    }
  }
}

TEST_F(GpuFailure, OneLackOfMemoryIsRetriedAndALastingOneIsNot) {
  shrink_to(1 << 30);
  fail("cuMemAlloc", 1, out_of_memory);
  EXPECT_EQ(step_all().last_call().device, "cuda");
  shrink_to(1 << 30);
  fail("cuMemAlloc", 0, out_of_memory);
  EXPECT_THAT(step_all().last_call().why, HasSubstr("OUT_OF_MEMORY"));
}

TEST_F(GpuFailure, WorksWithoutPinnedMemory) {
  shrink_to(1 << 30);
  fail("cuMemHostAlloc", 0, out_of_memory);
  EXPECT_EQ(step_all().last_call().device, "cuda");
}

TEST_F(GpuFailure, AWarmCallAllocatesNothing) {
  step_all();
  const long before = calls_of("cuMemAlloc") + calls_of("cuMemHostAlloc");
  EXPECT_EQ(step_all().last_call().device, "cuda");
  EXPECT_EQ(calls_of("cuMemAlloc") + calls_of("cuMemHostAlloc"), before);
}

TEST_F(GpuFailure, ADriverThatRejectsThePtx) {
  fail("cuLinkAddData", 0, 218);
  EXPECT_THAT(refusal([&] { lambdajit::for_each(values.begin(), values.end(), [](long& v) { v = 4; }); }),
              HasSubstr("INVALID_PTX"));
  EXPECT_EQ(values.back(), 4);
}

TEST_F(GpuTest, ALargeCallOverlapsItsPieces) {
  std::vector<std::array<double, 4>> rows(600'000, {1, 2, 3, 4});
  const Events events = run_there([&] {
    lambdajit::for_each(rows.begin(), rows.end(), [](std::array<double, 4>& row) { row[3] += row[0]; });
  });
  const std::vector<Event> copies = events.of("copy");
  EXPECT_GE(std::ranges::count(copies, "to host", &Event::name), 2);
  EXPECT_EQ(std::ranges::count(rows, std::array<double, 4>{1, 2, 3, 5}), 600'000);
}

}  // namespace
}  // namespace lambdajit::test
