// Copies of more than a staging buffer holds. The elements are wide, so that the simulator has few steps.
#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

struct Page {
  int first;
  int rest[1023];
};
constexpr int pages = 17'000;

class GpuLargeCopies : public GpuTest {
 protected:
  void SetUp() override {
    for (int i = 0; i < pages; ++i) data[i].first = i;
  }
  void TearDown() override {
    if (is_simulated()) driver_function<void()>("simulated_cuda_reset")();
  }

  static void expect_small_copies(const Events& events) {
    EXPECT_GT(bytes_copied(events, "to host"), 64 << 20);
    for (const Event& copy : events.of("copy")) EXPECT_LE(copy.bytes, 16 << 20);
  }
  void expect_added(int amount) const {
    for (int i = 0; i < pages; ++i) ASSERT_EQ(data[i].first, i + amount) << i;
  }
  void add_one() {
    lambdajit::for_each(data.begin(), data.end(), [](Page& page) { ++page.first; });
  }
  // Gives whether the driver is one that can fail.
  static bool fail_half_way() {
    if (is_simulated())
      driver_function<void(const char*, int, int)>("simulated_cuda_fail")("cuMemcpyDtoHAsync", 5, 719);
    return is_simulated();
  }

  std::vector<Page> data = std::vector<Page>(pages);
};

TEST_F(GpuLargeCopies, GoThroughThePinnedBuffers) {
  expect_small_copies(run_there([&] { add_one(); }));
  expect_added(1);
  expect_small_copies(run_there([&] { lambdajit::region([&] { add_one(), add_one(); }); }));
  expect_added(3);
}

TEST_F(GpuLargeCopies, AFailureHalfWayLosesNoInput) {
  if (!fail_half_way()) GTEST_SKIP() << "needs the simulated driver";
  EXPECT_THAT(refusal([&] { add_one(); }), HasSubstr("LAUNCH_FAILED"));
  expect_added(1);
  fail_half_way();
  EXPECT_EQ(observe(on_gpu(), [&] { lambdajit::region([&] { add_one(); }); }).count("replay"), 1);
  expect_added(2);
}

TEST_F(GpuLargeCopies, ResultsThatOverwriteNoInputGoStraightToTheirPlace) {
  using Line = std::array<long, 64>;
  std::vector<Line> lines(140'000);
  const auto fill = [&](long value) {
    lambdajit::transform(Count(0), Count(int(lines.size())), lines.begin(), [value](int i) {
      Line line;
      line.fill(value + i);
      return line;
    });
  };
  expect_small_copies(run_there([&] { fill(1); }));
  for (std::size_t i = 0; i < lines.size(); ++i)
    ASSERT_EQ(std::pair(lines[i][0], lines[i][63]), std::pair(1L + long(i), 1L + long(i)));
  if (!fail_half_way()) return;
  EXPECT_THAT(refusal([&] { fill(2); }), HasSubstr("LAUNCH_FAILED"));
  for (std::size_t i = 0; i < lines.size(); ++i) ASSERT_EQ(lines[i][9], 2 + i);
}

}  // namespace
}  // namespace lambdajit::test
