// What the kernels ask of the memory, as the simulated driver counts it. Each test prints its row of the
// table in docs/internals/gpu-kernels.md.
#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

class GpuCounts : public SimulatedGpuTest {
 protected:
  static constexpr long n = 1 << 16;
  static constexpr long bytes = 4 * n;

  simulated_cuda_counts row(const char* name, const std::function<void()>& code, const char* kernel = nullptr,
                            double unit = bytes) {
    const simulated_cuda_counts counts = counts_of(code, kernel);
    std::printf("| %s | %ld | %.2f | %.2f | %.0f%% | %.0f%% | %.2f | %ld | %ld |\n", name, counts.launches,
                double(counts.bytes_read) / unit, double(counts.bytes_written) / unit,
                100 * share(counts.bytes_read, counts.sectors_read),
                100 * share(counts.bytes_written, counts.sectors_written),
                double(counts.bank_conflicts) / double(std::max(counts.shared_requests, 1L)), counts.barriers,
                counts.fences);
    return counts;
  }

  // Of the sectors' bytes. Lanes that read the same byte count it once each.
  static double share(long used, long sectors) { return double(used) / double(32 * sectors); }

  const std::vector<unsigned> values = seeded_values(n, 0U, ~0U);
  const DeviceArray<unsigned> in{values}, out{values};
};

TEST_F(GpuCounts, AMapMovesEachByteOnce) {
  const auto counts = row(
      "map", [&] { lambdajit::transform(in.begin(), in.end(), out.begin(), [](unsigned v) { return ~v; }); });
  EXPECT_EQ(out.values().back(), ~values.back());
  EXPECT_EQ(std::tuple(counts.launches, counts.sectors_read, counts.sectors_written, counts.barriers),
            std::tuple(1, bytes / 32, bytes / 32, 0));
}

TEST_F(GpuCounts, AReductionIsOneKernelAndNoCopy) {
  const auto sum = [&] {
    EXPECT_EQ(lambdajit::reduce(par, in.begin(), in.end(), 5U),
              std::reduce(values.begin(), values.end(), 5U));
  };
  run_there(sum);
  const auto others = [] {
    return calls_of("cuMemcpyHtoDAsync") + calls_of("cuMemcpyDtoHAsync") + calls_of("cuMemsetD8Async");
  };
  const long before = others();
  const auto counts = row("reduce", sum);
  constexpr long blocks = 32;
  EXPECT_EQ(others(), before);
  EXPECT_EQ(counts.launches, 1);
  EXPECT_EQ(counts.bytes_read, bytes + 4 * blocks);
  EXPECT_EQ(counts.fences, blocks);
}

TEST_F(GpuCounts, AScanReadsAndWritesEachByteOnceWithNoFence) {
  const auto counts = row("scan", [&] { lambdajit::inclusive_scan(par, in.begin(), in.end(), out.begin()); });
  EXPECT_EQ(out.values().back(), std::reduce(values.begin(), values.end()));
  EXPECT_EQ(std::tuple(counts.bytes_read, counts.bytes_written), std::tuple(bytes, bytes));
  EXPECT_EQ(std::tuple(counts.sectors_read, counts.sectors_written), std::tuple(bytes / 32, bytes / 32));
  EXPECT_EQ(std::tuple(counts.launches, counts.fences, counts.bank_conflicts), std::tuple(1, 0, 0));
  EXPECT_LE(counts.barriers, n / 1024);
}

TEST_F(GpuCounts, AScanOfWideValuesNeedsNoFenceEither) {
  using Pair = std::array<long, 2>;
  const DeviceArray<Pair> sums(std::vector<Pair>(n / 4));
  const auto counts = row("scan of 16-byte values", [&] {
    lambdajit::transform_inclusive_scan(
        par, in.begin(), in.begin() + n / 4, sums.begin(),
        [](Pair a, Pair b) { return Pair{a[0] + b[0], a[1] + b[1]}; }, [](unsigned v) { return Pair{v, 1}; });
  });
  EXPECT_EQ(sums.values().back(), (Pair{std::accumulate(values.begin(), values.begin() + n / 4, 0L), n / 4}));
  EXPECT_EQ(std::tuple(counts.bytes_written, counts.fences), std::tuple(bytes, 0));
}

TEST_F(GpuCounts, ASelectReadsEachByteOnceAndPacksItsStores) {
  const auto is_odd = [](unsigned v) { return v % 2 == 1; };
  const long kept = std::ranges::count_if(values, is_odd);
  const auto counts = row("select of half", [&] {
    EXPECT_EQ(lambdajit::copy_if(par, in.begin(), in.end(), out.begin(), is_odd) - out.begin(), kept);
  });
  EXPECT_EQ(std::tuple(counts.bytes_read, counts.bytes_written), std::tuple(bytes, 4 * kept + 8));
  EXPECT_GE(share(counts.bytes_written, counts.sectors_written), 0.75);
  EXPECT_EQ(std::tuple(counts.launches, counts.fences, counts.bank_conflicts), std::tuple(1, 0, 0));
}

TEST_F(GpuCounts, ASelectThatTestsOtherValuesLoadsBoth) {
  std::vector<unsigned> runs(n);
  for (long i = 0; i < n; ++i) runs[i] = i / 3;
  const DeviceArray<unsigned> given(runs);
  run_there([&] {
    EXPECT_EQ(lambdajit::unique_copy(par, given.begin(), given.end(), out.begin()) - out.begin(), n / 3 + 1);
  });
  EXPECT_EQ(out.values()[n / 3], n / 3);
}

TEST_F(GpuCounts, ASortSweepsOnceForEachByteAndFillsHalfOfEachSector) {
  const auto counts = row("sort by a 4-byte key", [&] { lambdajit::sort(par, out.begin(), out.end()); });
  std::vector<unsigned> sorted = values;
  std::ranges::sort(sorted);
  EXPECT_EQ(out.values(), sorted);
  EXPECT_EQ(std::tuple(counts.launches, counts.fences), std::tuple(1 + 4, 0));
  EXPECT_LE(counts.bytes_read, (1 + 4) * bytes * 1.1);
  EXPECT_LE(counts.bytes_written, 4 * bytes * 1.1);
  EXPECT_GE(share(counts.bytes_written, counts.sectors_written), 0.5);
}

TEST_F(GpuCounts, AStencilKeepsNeighboursInRegisters) {
  const auto counts = row("stencil of 5 points", [&] {
    stencil(grid(in.begin(), 256, 256), grid(out.begin(), 256, 256), boundary::clamp,
            [](auto at) { return at(0, 0) + at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1); });
  });
  EXPECT_EQ(out.values()[256], 2 * values[256] + values[0] + values[512] + values[257]);
  EXPECT_LE(counts.bytes_read, 2 * bytes);
  EXPECT_LE(counts.sectors_read, 4 * bytes / 32);
  EXPECT_EQ(std::tuple(counts.sectors_written, counts.barriers), std::tuple(bytes / 32, 0));
}

TEST_F(GpuCounts, AProductOfMatricesSharesItsLoads) {
  const int side = at_run_time(160);
  const auto element = [side](const unsigned* a, int i) {
    unsigned sum = 0;
    for (int k = 0; k < side; ++k) sum += a[i / side * side + k] * a[k * side + i % side];
    return sum;
  };
  const auto multiply = [&] {
    lambdajit::transform(Count(0), Count(side * side), out.begin(),
                         [=, a = in.begin()](int i) { return element(a, i); });
  };
  const auto counts = row("product of matrices of side 160", multiply, nullptr, 4.0 * side * side);
  EXPECT_EQ(out.values()[999], element(values.data(), 999));
  EXPECT_LE(5 * counts.bytes_read, 8L * side * side * side);
}

TEST_F(GpuCounts, StepsThatWalkRowsReadWholeSectors) {
  const int length = at_run_time(1024);
  const auto counts = row("sums of rows", [&] {
    lambdajit::transform(Count(0), Count(n / length), out.begin(), [=, a = in.begin()](int row) {
      return std::accumulate(a + row * length, a + (row + 1) * length, 0U);
    });
  });
  EXPECT_EQ(out.values()[0], std::reduce(values.begin(), values.begin() + length));
  EXPECT_EQ(std::tuple(counts.bytes_read, counts.sectors_read), std::tuple(bytes, bytes / 32));
}

}  // namespace
}  // namespace lambdajit::test
