// What a region does together with the other features.
#include <cmath>
#include <functional>
#include <lambdajit/decisions.hpp>
#include <lambdajit/tuning.hpp>

#include "tests/region/region_test.hpp"

namespace lambdajit::test {
namespace {

class Composition : public TracedTest {
 protected:
  static constexpr int rows = 301, columns = 1003;
  Values a = seeded_values(rows * columns, 1U, 1000U);
  Values b = Values(a.size()), c = b;
};

TEST_F(Composition, ACallThroughAFunctionFusesAndItsInlinedKernelIsCached) {
  const std::function<unsigned(unsigned)> scale = [factor = at_run_time(3U)](unsigned v) {
    return factor * v;
  };
  const auto chain = [&] {
    region([&] {
      lambdajit::transform(a.begin(), a.end(), b.begin(), [&](unsigned v) { return scale(v); });
      lambdajit::transform(b.begin(), b.end(), c.begin(), [](unsigned v) { return v + 1; });
    });
  };
  options given = jit_on_cpu();
  given.threads = 1;  // As a forked child has.
  given.cache_dir = folder() / "kernels";
  options traced = given;
  traced.trace = folder() / "child.json";
  EXPECT_EXIT((scope(traced), chain(), chain(), std::_Exit(0)), testing::ExitedWithCode(0), "");
  EXPECT_GE(read_trace(*traced.trace).count("inline"), 1);

  const Events events = observe(given, [&] { chain(), chain(); });
  EXPECT_EQ(c[77], 3 * a[77] + 1);
  EXPECT_EQ(events.count("inline") + events.count("fuse") + events.count("compile"), 0) << events;
  EXPECT_EQ(events.last_call().code, "jit");
  EXPECT_THAT(events.last_call().why, HasSubstr("fused as call 2 of 2"));
}

TEST_F(Composition, FusingObeysTheCompileLimit) {
  const auto mix = [](unsigned& v) {
#pragma clang loop unroll(full)
    for (unsigned k = 0; k < 60; ++k) v = (v ^ v >> 7) * 13 + k;
  };
  Values expected = a;
  const auto chain = [&] {
    for (int k = 0; k < 12; ++k) lambdajit::for_each(a.begin(), a.end(), mix);
  };
  for (int k = 0; k < 12; ++k) std::ranges::for_each(expected, mix);
  options given = jit_on_cpu();
  given.compile_limit = 1;
  const Events events = observe(given, [&] { region(chain); });
  EXPECT_EQ(a, expected);
  EXPECT_THAT(events.last_call().why, HasSubstr("fusing failed: it took more than the 1 ms"));
}

TEST_F(Composition, ASweepIsTuned) {
  const auto step = [](Values& from, Values& to) {
    lambdajit::stencil(grid(from, rows, columns), grid(to, rows, columns), boundary::clamp,
                       [](auto at) { return at(-1, 0) + 5 * at(1, 1); });
  };
  Values expected = c;
  step(a, b), step(b, expected);
  options given = jit_on_cpu();
  given.tune = tune_mode::full;
  const Events events = observe(given, [&] {
    for (int round = 0; round < 1000 && (round == 0 || !last_tuning().is_final); ++round) {
      region([&] { step(a, b), step(b, c); });
      ASSERT_EQ(std::exchange(c, Values(c.size())), expected);
    }
  });
  EXPECT_EQ(last_tuning().tried, 4);
  EXPECT_THAT(events.of("tune").front().args.at("schedule"), HasSubstr("band=8"));
  EXPECT_THAT(events.last_call().why, testing::AllOf(HasSubstr("tile by tile"), HasSubstr("; tuned to ")));
}

TEST_F(Composition, TheLastCallsErrnoRemains) {
  std::vector<double> values(5000, 1), logs(5000), powers(5000);
  values[9] = 1000, values[4999] = -1;
  int found = 0;
  observe(jit_on_cpu(), [&] {
    region([&] {
      lambdajit::transform(values.begin(), values.end(), logs.begin(), [](double x) { return std::log(x); });
      lambdajit::transform(values.begin(), values.end(), powers.begin(),
                           [](double x) { return std::exp(x); });
    });
    found = errno;
  });
  EXPECT_EQ(found, ERANGE);
}

// Fusing is never asked for, as these calls are too short; but each chain has its place in the table.
TEST_F(Composition, AtMost2048ChainsGetAKernel) {
  EXPECT_EXIT(
      {
        const scope settings({.threads = 1, .cache_size = 0, .record = true});
        Values v(64, 0);
        unsigned expected = 0;
        for (int chain = 0; chain < 2049; ++chain) {
          region([&] {
            for (int bit = 0; bit < 12; ++bit) {
              const bool is_set = (chain >> bit & 1) != 0;
              is_set ? void(lambdajit::for_each(v.begin(), v.end(), [](unsigned& x) { x *= 3; }))
                     : void(lambdajit::for_each(v.begin(), v.end(), [](unsigned& x) { x += 1; }));
              expected = is_set ? 3 * expected : expected + 1;
            }
          });
          const bool is_refused = last_decision()->reason.find("limit on fused kernels") != std::string::npos;
          if (v[63] != expected || is_refused != (chain == 2048)) std::_Exit(1);
        }
        std::_Exit(0);
      },
      testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace lambdajit::test
