// Map and reduce on the GPU: results, and the code that gives them.
#include <cmath>
#include <complex>
#include <cstring>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

using GpuKernels = GpuTest;

TEST_F(GpuKernels, MapAndReduceAtAwkwardSizesAndAlignments) {
  const auto in = seeded_values<int>(20'003, -1000, 1000);
  for (const int skip : {0, 1}) {
    for (const int n : {1, 3, 4, 5, 31, 33, 255, 257, 1023, 1025, 20'001}) {
      std::vector<int> got(n + 2, -1);
      std::vector<int> want = got;
      const auto first = in.begin() + skip;
      const auto affine = [](int v) { return 3 * v + 1; };
      const auto larger = [](long a, long b) { return std::max(a, b); };
      std::transform(first, first + n, want.begin() + skip, affine);
      run_there([&] {
        lambdajit::transform(first, first + n, got.begin() + skip, affine);
        EXPECT_EQ(lambdajit::reduce(par, first, first + n, 7L), std::accumulate(first, first + n, 7L));
        EXPECT_EQ(lambdajit::transform_reduce(par, first, first + n, -9000L, larger,
                                              [](int v) { return v - 2000L; }),
                  *std::max_element(first, first + n) - 2000);
      });
      EXPECT_EQ(got, want) << n;
    }
  }
}

TEST_F(GpuKernels, StreamingUsesSixteenByteAccessesAndShuffles) {
  const auto in = seeded_values<float>(5000, 0, 1);
  std::vector<float> out(in.size());
  const std::string map =
      ptx_of([&] { lambdajit::transform(in.begin(), in.end(), out.begin(), [](float v) { return v + 1; }); });
  EXPECT_THAT(map, ::testing::ContainsRegex(R"(ld\.global\.nc\.(v4\.b32|v2\.b64))"));
  EXPECT_THAT(map, ::testing::ContainsRegex(R"(st\.global\.(v4\.b32|v2\.b64))"));
  EXPECT_EQ(out.back(), in.back() + 1);

  float sum = 0;
  const std::string reduce = ptx_of([&] {
    sum = lambdajit::transform_reduce(par, in.begin(), in.end(), 0.0F, std::plus<>{},
                                      [](float v) { return std::floor(4 * v); });
  });
  EXPECT_THAT(reduce, HasSubstr("shfl.sync"));
  EXPECT_THAT(reduce, ::testing::ContainsRegex(R"(ld\.global\.nc\.(v4\.b32|v2\.b64))"));
  EXPECT_THAT(reduce, Not(HasSubstr(".local")));
  EXPECT_EQ(sum, std::accumulate(in.begin(), in.end(), 0.0F,
                                 [](float s, float v) { return s + std::floor(4 * v); }));
}

TEST_F(GpuKernels, CapturedTapsBecomeConstants) {
  const auto in = seeded_values<int>(3000, -99, 99);
  const std::vector<int> taps{at_run_time(12345), 2, 3};
  std::vector<int> got(in.size() - 2);
  std::vector<int> want = got;
  const auto filter = [&](int i) {
    int sum = 0;
    for (std::size_t k = 0; k < taps.size(); ++k) sum += taps[k] * in[i + k];
    return sum;
  };
  EXPECT_THAT(ptx_of([&] { lambdajit::transform(Count(0), Count(int(got.size())), got.begin(), filter); }),
              HasSubstr("12345"));
  std::transform(Count(0), Count(int(got.size())), want.begin(), filter);
  EXPECT_EQ(got, want);
}

TEST_F(GpuKernels, WithNoPolicyEveryBitIsTheHosts) {
  auto in = seeded_values<float>(4000, -9, 9);
  in[7] = 1e-41F;
  std::vector<float> got(in.size());
  std::vector<float> want = got;
  const float gain = at_run_time(1.1F);
  const auto formula = [gain](float v) { return (v * gain + 0.3F * v) / 7 + std::sqrt(std::abs(v)) * v; };
  const std::string ptx = ptx_of([&] { lambdajit::transform(in.begin(), in.end(), got.begin(), formula); });
  std::transform(in.begin(), in.end(), want.begin(), formula);
  EXPECT_EQ(std::memcmp(got.data(), want.data(), 4 * got.size()), 0);
  // The assembler may fuse a product that names no rounding.
  EXPECT_THAT(ptx, Not(::testing::ContainsRegex(R"(fma\.|mul\.f32|approx|\.ftz)")));
}

TEST_F(GpuKernels, MathsFunctionsComeFromLibdevice) {
  const auto in = seeded_values<double>(1000, 0.1, 5);
  std::vector<double> got(in.size());
  const auto formula = [](double v) {
    return std::erfc(v) + std::pow(v, 1.7) * std::sin(float(v)) + std::fmod(9, v) + double(std::lround(v));
  };
  const auto call = [&] { lambdajit::transform(in.begin(), in.end(), got.begin(), formula); };
#ifdef HAS_LIBDEVICE
  run_there(call);
#else
  EXPECT_THAT(refusal(call), HasSubstr("libdevice"));
#endif
  for (std::size_t i = 0; i < in.size(); ++i) EXPECT_NEAR(got[i], formula(in[i]), 1e-5);
}

#ifdef HAS_LIBDEVICE
TEST_F(GpuKernels, VerificationShowsWhereTheGpusMathsDiffers) {
  const std::vector<float> in = seeded_values(300, 0.0F, 50.0F);
  std::vector<float> got(in.size());
  options given = on_gpu();
  given.verify = true;
  const Events events = run_there(
      [&] { lambdajit::transform(in.begin(), in.end(), got.begin(), [](float x) { return std::tan(x); }); },
      given);
  std::size_t first = 0;
  while (got.at(first) == std::tan(in[first])) ++first;
  EXPECT_THAT(events.of("verify").at(0).reason,
              ::testing::MatchesRegex("at element " + std::to_string(first) +
                                      ", .* is [-0-9.]+ on cuda, but [-0-9.]+ in order"));
}
#endif

TEST_F(GpuKernels, StructsKeepTheHostsLayout) {
  struct Mixed {
    char tag;
    double weight;
    short count;
  };
  struct Bounds {
    short low, high, odd;
  };
  std::vector<Mixed> items(3001);
  Bounds bounds{};
  run_there([&] {
    lambdajit::transform(Count(0), Count(3001), items.begin(),
                         [](int i) { return Mixed{char(i), i / 2.0, short(i + 5)}; });
    bounds = lambdajit::transform_reduce(
        par, items.begin(), items.end(), Bounds{100, 100, 1},
        [](Bounds a, Bounds b) {
          return Bounds{std::min(a.low, b.low), std::max(a.high, b.high), short(a.odd + b.odd)};
        },
        [](const Mixed& item) { return Bounds{item.count, item.count, short(item.tag & 1)}; });
  });
  EXPECT_EQ(items[2999].weight, 1499.5);
  EXPECT_EQ(std::tuple(bounds.low, bounds.high, bounds.odd), std::tuple(5, 3005, 1501));
}

TEST_F(GpuKernels, IndicesPassTwoToThe31) {
  const std::int64_t first = at_run_time((std::int64_t{1} << 31) - 1500);
  std::vector<std::int64_t> out(3000);
  using Wide = CountingIterator<std::int64_t>;
  run_there([&] {
    lambdajit::for_each(Wide(first), Wide(first + 3000), [&](std::int64_t i) { out[i - first] = i; });
  });
  for (std::size_t k = 0; k < out.size(); ++k) ASSERT_EQ(out[k], first + std::int64_t(k));
}

TEST_F(GpuKernels, CapturedTotalsAreReduced) {
  const auto in = seeded_values<int>(5003, -100, 100);
  struct {
    long sum = 5;
    unsigned char parity = 1;
    unsigned char untouched = 9;
    int largest = -500;
  } got, want;
  const auto tally = [&](auto& into) {
    return [&into](int v) {
      into.sum += v;
      into.parity ^= v;
      if (v > into.largest) into.largest = v;
    };
  };
  run_there([&] { lambdajit::for_each(in.begin(), in.end(), tally(got)); });
  std::for_each(in.begin(), in.end(), tally(want));
  EXPECT_EQ(std::tuple(got.sum, got.parity, got.untouched, got.largest),
            std::tuple(want.sum, want.parity, 9, want.largest));
}

TEST_F(GpuKernels, CapturesTooLargeForAParameter) {
  std::array<int, 600> weights{};
  std::iota(weights.begin(), weights.end(), at_run_time(1));
  std::vector<long> out(500);
  const auto sum_all = [weights](int i) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return (0L + ... + (weights[3 * K] ^ i)) + (0L + ... + (weights[3 * K + 1] ^ i)) +
             (0L + ... + (weights[3 * K + 2] ^ i));
    }(std::make_index_sequence<200>());
  };
  run_there([&] { lambdajit::transform(Count(0), Count(500), out.begin(), sum_all); });
  EXPECT_EQ(out[499], sum_all(499));
}

TEST_F(GpuKernels, AComplexProductThatNeedsTheHostGoesThere) {
  std::vector<std::complex<float>> values(2000, {1, 2});
  const auto square = [&] {
    lambdajit::for_each(values.begin(), values.end(), [](std::complex<float>& z) { z *= z; });
  };
  run_there(square);
  EXPECT_EQ(values[5], std::complex<float>(-3, 4));
  values[9] = {INFINITY, NAN};
  EXPECT_THAT(refusal(square), HasSubstr("needs the host"));
  EXPECT_EQ(values[5], std::complex<float>(-7, -24));
  EXPECT_TRUE(std::isinf(values[9].real()));
}

}  // namespace
}  // namespace lambdajit::test
