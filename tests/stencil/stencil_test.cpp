// Every test runs in JIT code on the CPU, on the GPU that the driver offers, and in ahead-of-time code.
#include "lambdajit/stencil.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <numeric>

#include "tests/stencil/reference.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
namespace policy = __pstl::execution;

class Stencil : public TracedTest, public ::testing::WithParamInterface<std::string> {
 protected:
  static options given() {
    if (GetParam() == "cuda") return {.device = device::cuda, .jit = jit_mode::always};
    if (!is_jit())
      return {.device = device::cpu, .jit = jit_mode::off, .threads = 4, .schedule = "code=" + GetParam()};
    return jit_on_cpu();
  }
  static bool is_jit() { return GetParam() == "cpu" || GetParam() == "cuda"; }

  // Expects the call to run in parallel, and gives its reason.
  std::string run(const std::function<void()>& code, const options& chosen = given()) {
    const Event call = observe(chosen, code).last_call();
    EXPECT_EQ(call.device, GetParam() == "cuda" ? "cuda" : "cpu") << call;
    EXPECT_EQ(call.code, is_jit() ? "jit" : GetParam()) << call;
    return call.why;
  }

  static void expect_said(const std::string& reason, const char* text) {
    if (is_jit()) EXPECT_THAT(reason, HasSubstr(text));
  }

  template <class Rule, class Function>
  std::string check_2d(int rows, int columns, Rule rule, Edge edge, Function function) {
    const std::vector<int> in = seeded_values(std::size_t(rows) * columns, 0, 1000);
    const auto expected = by_definition<2>(in, {1, rows, columns}, edge, function, 7);
    auto out = expected;
    std::ranges::fill(out, 0);
    const std::string reason =
        run([&] { stencil(grid(in, rows, columns), grid(out, rows, columns), rule, function); });
    EXPECT_EQ(out, expected) << rows << " x " << columns;
    return reason;
  }
};

INSTANTIATE_TEST_SUITE_P(, Stencil, ::testing::Values("cpu", "cuda", "aot", "built"),
                         [](const auto& info) { return info.param; });

TEST_P(Stencil, EachRuleHoldsEvenOnAGridSmallerThanTheRadius) {
  const auto corners = [](auto at) { return at(-2, 3) + 2 * at(2, -3) + 3 * at(1, 0) - at(0, 0); };
  for (const auto [rows, columns] : {std::pair(70, 101), {1, 2}, {2, 1}}) {
    expect_said(check_2d(rows, columns, boundary::clamp, Edge::clamp, corners), "the radius is 2 x 3");
    check_2d(rows, columns, boundary::periodic, Edge::periodic, corners);
    check_2d(rows, columns, boundary::mirror, Edge::mirror, corners);
    check_2d(rows, columns, boundary::constant(7), Edge::constant, corners);
  }
}

TEST_P(Stencil, TheRadiusOfABoxComesFromItsCaptures) {
  for (const int width : {1, 9}) {
    const std::string reason = check_2d(33, 70, boundary::mirror, Edge::mirror, [width](auto at) {
      int sum = 0;
      for (int y = -width; y <= width; ++y) {
        for (int x = 0; x <= width; ++x) sum += (x + 1) * at(y, x);
      }
      return sum;
    });
    expect_said(reason, width == 1 ? "the radius is 1 x 1" : "the radius is 9 x 9");
  }
}

TEST_P(Stencil, AnOffsetMayComeFromTheData) {
  const auto warp = [](auto at) { return at(at(0, 0) % 4, at(0, 1) - 500); };
  expect_said(check_2d(20, 90, boundary::periodic, Edge::periodic, warp), "the radius is 3 x unknown");
}

TEST_P(Stencil, ALoopOnTheDataGetsALaneForEachPosition) {
  const std::string reason = check_2d(9, 100, boundary::clamp, Edge::clamp, [](auto at) {
    int steps = 0;
    for (int value = at(0, -1) + at(1, 0) + 1; value != 1; ++steps)
      value = value % 2 != 0 ? 3 * value + 1 : value / 2;
    return steps;
  });
  if (GetParam() == "cpu") EXPECT_THAT(reason, HasSubstr("; one element per SIMD lane"));
}

TEST_P(Stencil, OneDimensionOfBytesKnowsItsPosition) {
  const auto function = [](auto at) { return std::uint8_t(at(-1) + at(4) + at.index(0)); };
  for (const int n : {3, 5001}) {
    const auto in = seeded_values<std::uint8_t>(n, 0, 255);
    std::vector<std::uint8_t> out(n);
    run([&] { stencil(grid(in, n), grid(out, n), boundary::periodic, function); });
    EXPECT_EQ(out, by_definition<1>(in, {1, 1, n}, Edge::periodic, function));
  }
}

TEST_P(Stencil, ThreeDimensionsKeepTheirBitsInAnyTile) {
  const auto jacobi = [](auto at) {
    return 0.3F * (at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1)) + at(0, 0, 1) +
           float(at.index(0) - at.index(1) * at.index(2));
  };
  const std::vector<float> in = seeded_values(11 * 19 * 70, 0.0F, 1.0F);
  for (const char* schedule : {"", "tile_rows=4 tile_columns=23 streaming=on items=1 block=64 grid=3"}) {
    std::vector<float> out(in.size());
    options pinned = given();
    if (is_jit()) pinned.schedule = schedule;
    run([&] { stencil(grid(in, 11, 19, 70), grid(out, 11, 19, 70), boundary::clamp, jacobi); }, pinned);
    EXPECT_EQ(out, by_definition<3>(in, {11, 19, 70}, Edge::clamp, jacobi)) << schedule;
  }
}

struct Pixel {
  Pixel(int r, int g, int b) : red(r), green(g), blue(b) {}
  bool operator==(const Pixel&) const = default;
  std::uint8_t red, green, blue;
};

TEST_P(Stencil, InputsMayBeStructsAndDifferInType) {
  constexpr int rows = 12, columns = 75;
  const std::vector<double> weights = seeded_values(rows * columns, 0.0, 1.0);
  std::vector<Pixel> in;
  for (int k = 0; k < rows * columns; ++k) in.emplace_back(k, k / 3, k * 7);
  const auto blend = [](auto pixel, auto weight) {
    return Pixel(pixel(-1, 0).red, int(pixel(0, 1).green * weight(1, -1)), pixel(0, 0).blue);
  };
  std::vector<Pixel> out(in.size(), Pixel(0, 0, 0));
  run([&] {
    stencil(std::tuple(grid(in, rows, columns), grid(weights, rows, columns)), grid(out, rows, columns),
            boundary::constant(Pixel(1, 2, 3), 0.5), blend);
  });
  const auto with_weights = [&](auto pixel) {
    return blend(pixel, PlainAt<double, 2>{weights, pixel.extents, pixel.position, Edge::constant, 0.5});
  };
  EXPECT_TRUE(out == by_definition<2>(in, {1, rows, columns}, Edge::constant, with_weights, Pixel(1, 2, 3)));
}

TEST_P(Stencil, AHaloReadsTheParentAndNothingElseIsWritten) {
  constexpr int rows = 20, columns = 60, pitch = 67;
  const std::vector<int> in = seeded_values(rows * pitch, 0, 1000);
  std::vector<int> out(in.size(), -1);
  std::vector<int> expected = out;
  const auto interior = [&](auto& values) {
    return grid(values, rows, columns).pitch_bytes(pitch * sizeof(int)).sub({1, 2}, {rows - 2, columns - 4});
  };
  run([&] {
    stencil(interior(in), interior(out), boundary::halo, [](auto at) { return at(-1, -2) - at(1, 2); });
  });
  for (int y = 1; y < rows - 1; ++y) {
    for (int x = 2; x < columns - 2; ++x)
      expected[y * pitch + x] = in[(y - 1) * pitch + x - 2] - in[(y + 1) * pitch + x + 2];
  }
  EXPECT_EQ(out, expected);
}

TEST_P(Stencil, EveryKthElementSamplesDownAndUp) {
  if (GetParam() == "built") GTEST_SKIP() << "built code is for dense rows";
  constexpr int rows = 10, columns = 50;
  const std::vector<int> fine = seeded_values(4 * rows * columns, 0, 1000);
  std::vector<int> coarse(rows * columns);
  std::vector<int> back(fine.size(), -1);
  const auto sum = [](auto at) { return at(0, 0) + at(0, 1) + at(1, 0); };
  const auto sparse = [](auto& values) { return grid(values, 2 * rows, 2 * columns).every({2, 2}); };
  run([&] { stencil(sparse(fine), grid(coarse, rows, columns), boundary::clamp, sum); });
  run([&] { stencil(grid(std::as_const(coarse), rows, columns), sparse(back), boundary::clamp, sum); });
  const std::vector<int> of_fine = by_definition<2>(fine, {1, 2 * rows, 2 * columns}, Edge::clamp, sum);
  const std::vector<int> of_coarse = by_definition<2>(coarse, {1, rows, columns}, Edge::clamp, sum);
  for (int k = 0; k < 4 * rows * columns; ++k) {
    const int y = k / (2 * columns), x = k % (2 * columns);
    const int own = y / 2 * columns + x / 2;
    const bool is_kept = y % 2 == 0 && x % 2 == 0;
    if (is_kept) ASSERT_EQ(coarse[own], of_fine[k]);
    ASSERT_EQ(back[k], is_kept ? of_coarse[own] : -1);
  }
}

TEST_P(Stencil, InterleavedGridsRunInOrderIfAnOffsetReachesTheOutput) {
  constexpr int n = 2000;
  for (const int offset : {-2, -1}) {
    std::vector<int> values = seeded_values(2 * n + 2, 0, 9);
    std::vector<int> expected = values;
    for (int k = 1; k <= n; ++k) expected[2 * k + 1] = expected[2 * k + (offset == -1 ? -1 : 0)] + 1;
    const grid all(values, 2 * n + 2);
    const Event call =
        observe(given(), [&] {
          stencil(all.sub({2}, {2 * n}).every({2}), all.sub({3}, {2 * n - 1}).every({2}), boundary::halo,
                  [by = offset == -1 ? -1 : 0](auto at) { return at(by) + 1; });
        }).last_call();
    EXPECT_EQ(values, expected);
    EXPECT_EQ(call.device == "serial", offset == -1) << call;
  }
}

TEST_P(Stencil, ALambdaWithEffectsRunsOnceForEachPositionInOrder) {
  const std::vector<int> in(40 * 50);
  std::vector<int> out(in.size());
  int count = 0;
  const Event call = observe(given(), [&] {
                       stencil(grid(in, 40, 50), grid(out, 40, 50), boundary::clamp,
                               [&](auto at) { return at(1, 1) + count++; });
                     }).last_call();
  std::vector<int> expected(in.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(out, expected);
  EXPECT_EQ(call.device, "serial") << call;
  EXPECT_THAT(call.why, HasSubstr("`count`"));
}

TEST_P(Stencil, ATableBesideAnEffectIsNoGrid) {
  const std::vector<int> in = seeded_values(3000, 0, 7), table = seeded_values(8, 1, 99);
  const auto weigh = [weights = table.data()](auto at) {
    static const int bias = getpid() % 5;  // The first call has the effect of making it.
    return weights[at(1) & 7] + bias;
  };
  std::vector<int> out(in.size());
  const Event call = observe(given(), [&] {
                       stencil(grid(in, 3000), grid(out, 3000), boundary::mirror, weigh);
                     }).last_call();
  EXPECT_EQ(out, by_definition<1>(in, {1, 1, 3000}, Edge::mirror, weigh));
  EXPECT_LT(std::stol(call.args.at("footprint")), 25'000) << call;
}

TEST_P(Stencil, AtMayGoToAFunctionThatIsNotInlined) {
  using At = neighbourhood<int, 1>;
  int (*const function)(At) = at_run_time(+[](At at) { return at(-1) + at(1); });
  const std::vector<int> in = seeded_values(3000, 0, 1000);
  std::vector<int> out(in.size());
  const Event call = observe(given(), [&] {
                       stencil(policy::par, grid(in, 3000), grid(out, 3000), boundary::mirror, function);
                     }).last_call();
  EXPECT_EQ(out, by_definition<1>(in, {1, 1, 3000}, Edge::mirror, [](auto at) { return at(-1) + at(1); }));
  EXPECT_THAT(call.why, HasSubstr("pass the values instead"));
}

TEST_P(Stencil, PatchesHoldAtEveryEdgeAndAlignment) {
  // A lambda for each size, since the strides of only a few become constants.
  const auto check = [&]<int Columns>(std::integral_constant<int, Columns>, int rows) {
    const auto star = [](auto at) {
      return at(-1, 0) + 2 * at(2, 0) + 3 * at(0, -5) + 5 * at(0, 1) + at(1, 3);
    };
    check_2d(rows, Columns, boundary::clamp, Edge::clamp, star);
    check_2d(rows, Columns, boundary::periodic, Edge::periodic, star);
  };
  check(std::integral_constant<int, 4>(), 70);
  check(std::integral_constant<int, 132>(), 37);
}

TEST(StencilErrors, NameTheirCauseAndTouchNothing) {
  std::vector<int> a(100, 1), b(100, 2);
  const auto fails = [&](const grid<int, 2>& in, const grid<int, 2>& out, const char* text) {
    EXPECT_THAT([&] { stencil(in, out, boundary::clamp, [](auto at) { return at(0, 0) + 5; }); },
                ThrowsMessage<error>(HasSubstr(text)));
  };
  const grid whole(a, 10, 10);
  fails(whole, grid(b, 5, 20), "the input is 10 x 10, but the output is 5 x 20");
  fails(whole, whole, "shares elements");
  fails(whole.sub({0, 0}, {10, 5}), whole.sub({0, 4}, {10, 5}), "shares elements");
  fails(whole, grid(b, 10, 10).strides({1, 1}), "axes overlap");
  fails(grid(static_cast<int*>(nullptr), 10, 10), whole, "null pointer");
  EXPECT_THAT([&] { grid(a, 10, 11); }, ThrowsMessage<error>(HasSubstr("more elements than its container")));
  EXPECT_THAT([&] { grid(a, -1, 1); }, ThrowsMessage<error>(HasSubstr("negative")));
  EXPECT_THAT([&] { (void)whole.sub({5, 5}, {5, 6}); }, ThrowsMessage<error>(HasSubstr("within its parent")));
  EXPECT_THAT([&] { (void)whole.pitch_bytes(39); }, ThrowsMessage<error>(HasSubstr("pitch")));
  EXPECT_THAT([&] { (void)whole.every({0, 1}); }, ThrowsMessage<error>(HasSubstr("step")));
  EXPECT_EQ(a, std::vector(100, 1));
  EXPECT_EQ(b, std::vector(100, 2));

  const auto copy = [](auto at) { return at(0, 0) + 5; };
  stencil(grid(a, 0, 10), grid(a, 0, 10), boundary::clamp, copy);
  stencil(whole.sub({0, 0}, {10, 5}), whole.sub({0, 5}, {10, 5}), boundary::clamp, copy);
  EXPECT_EQ(a[4] + a[5], 7);
}

}  // namespace
}  // namespace lambdajit::test
