// The code that the plugin builds, which serves a first call with no compiler.
#include <cmath>
#include <lambdajit/algorithms/by_key.hpp>
#include <lambdajit/algorithms/extremes.hpp>
#include <lambdajit/algorithms/filter.hpp>
#include <lambdajit/algorithms/for_each_index.hpp>
#include <lambdajit/algorithms/scan.hpp>
#include <lambdajit/algorithms/sort.hpp>
#include <lambdajit/stencil.hpp>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

class Built : public RuntimeTest {
 protected:
  void SetUp() override {
    if (!__builtin_cpu_supports("x86-64-v3")) GTEST_SKIP() << "needs AVX2";
  }

  static options without_jit() { return {.device = device::cpu, .jit = jit_mode::off, .threads = 3}; }

  // Expects one call, on threads and in built code, and nothing of the compiler. Gives its reason.
  std::string run_built(const std::function<void()>& code) {
    const Events events = observe(without_jit(), code);
    EXPECT_EQ(events.all.size(), 1U) << events;
    EXPECT_EQ(how(events.last_call()), "cpu built") << events;
    return events.last_call().why;
  }
};

constexpr auto collatz = [](int x) {
  int steps = 0;
  for (auto v = unsigned(x + 1001); v > 1; ++steps) v = v % 2 != 0 ? 3 * v + 1 : v / 2;
  return steps;
};

TEST_F(Built, AFirstCallIsProvenAndInLanes) {
  in = seeded_values(200'000, -1000, 1000);
  const Events events = transform({.cache_size = 0}, collatz);
  EXPECT_EQ(events.count("analyse"), 0);
  EXPECT_NE(events.last_call().code, "aot") << events;
  EXPECT_THAT(events.last_call().why, HasSubstr("one element per SIMD lane"));
}

TEST_F(Built, StreamsAnOutputThatItDoesNotRead) {
  options streaming = without_jit();
  streaming.schedule = "streaming=on";
  in = seeded_values(50'001, -1000, 1000);
  out.assign(in.size() + 2, 7);
  std::vector<int> expected = out;
  const auto triple = [](int x) { return 3 * x; };
  const auto why = [&](const options& settings, int* from, int* to) {
    const Events events =
        observe(settings, [&] { lambdajit::transform(from, from + in.size(), to, triple); });
    EXPECT_EQ(how(events.last_call()), "cpu built") << events;
    EXPECT_EQ(out, expected);
    return events.last_call().why;
  };
  std::ranges::transform(in, expected.begin() + 1, triple);
  EXPECT_THAT(why(streaming, in.data(), &out[1]), HasSubstr("bypassed the cache"));
  EXPECT_THAT(why(without_jit(), in.data(), &out[1]), Not(HasSubstr("bypassed")));
  std::transform(expected.begin() + 1, expected.end() - 1, expected.begin() + 1, triple);
  EXPECT_THAT(why(streaming, &out[1], &out[1]), Not(HasSubstr("bypassed")));
}

TEST_F(Built, ServesEverySkeleton) {
  std::vector<int> expected(n);
  out = expected;
  std::inclusive_scan(in.begin(), in.end(), expected.begin());
  run_built([&] { lambdajit::inclusive_scan(in.begin(), in.end(), out.begin()); });
  EXPECT_EQ(out, expected);
  run_built([&] { EXPECT_EQ(lambdajit::accumulate(in.begin(), in.end(), 0), expected.back()); });
  run_built([&] { EXPECT_EQ(lambdajit::reduce(policy::par, in.begin(), in.end()), expected.back()); });
  run_built([&] { EXPECT_EQ(lambdajit::min_element(in.begin(), in.end()), std::ranges::min_element(in)); });

  const auto is_odd = [](int x) { return x % 2 != 0; };
  std::ranges::copy_if(in, expected.begin(), is_odd);
  run_built([&] { lambdajit::copy_if(in.begin(), in.end(), out.begin(), is_odd); });
  EXPECT_EQ(out, expected);

  std::ranges::sort(expected = out = in);
  EXPECT_THAT(run_built([&] { lambdajit::sort(out.begin(), out.end()); }), HasSubstr("the comparator's key"));
  EXPECT_EQ(out, expected);

  run_built([&] {
    lambdajit::stencil(grid(in, 40, 50), grid(out, 40, 50), boundary::clamp,
                       [](auto at) { return at(-1, 0) - at(0, 1); });
  });
  EXPECT_EQ(out[3 * 50 + 7], in[2 * 50 + 7] - in[3 * 50 + 8]);
}

TEST_F(Built, ServesEachRemedy) {
  const std::vector<int> keys = seeded_values(5000, 0, 15);
  std::vector<int> counts(16), picked(keys.size()), odd;
  EXPECT_THAT(
      run_built([&] { lambdajit::for_each(keys.begin(), keys.end(), [&](int key) { ++counts[key]; }); }),
      HasSubstr("own table"));
  for (int key = 0; key < 16; ++key) EXPECT_EQ(counts[key], std::ranges::count(keys, key));

  EXPECT_THAT(run_built([&] {
                lambdajit::transform(keys.begin(), keys.end(), picked.begin(),
                                     [&](int key) { return counts.at(key); });
              }),
              HasSubstr("has thrown"));
  EXPECT_EQ(picked.back(), counts[keys.back()]);

  odd.reserve(keys.size());
  const auto is_odd = [](int key) { return key % 2 != 0; };
  EXPECT_THAT(
      run_built([&] { lambdajit::copy_if(keys.begin(), keys.end(), std::back_inserter(odd), is_odd); }),
      HasSubstr("collected in order"));
  EXPECT_EQ(std::ssize(odd), std::ranges::count_if(keys, is_odd));

  std::vector<std::vector<int>> rows(1000, counts);
  EXPECT_THAT(run_built([&] {
                lambdajit::for_each(rows.begin(), rows.end(), [](std::vector<int>& row) {
                  for (int& value : row) value *= 2;
                });
              }),
              HasSubstr("a pass over the pointers"));
  EXPECT_EQ(rows[999][3], 2 * counts[3]);
}

TEST_F(Built, ASortThatHasMetTiesRestsForAWhile) {
  const auto sort_by_remainder = [&](int modulus) {
    out.resize(1009);
    for (int i = 0; i < 1009; ++i) out[i] = i * 7919 % 1009;
    const auto less = [modulus](int a, int b) { return a % modulus < b % modulus; };
    std::vector<int> expected = out;
    std::sort(expected.begin(), expected.end(), less);
    const Events events = observe(without_jit(), [&] { lambdajit::sort(out.begin(), out.end(), less); });
    EXPECT_EQ(out, expected);
    return events.last_call().code;
  };
  EXPECT_EQ(sort_by_remainder(2000), "built");
  EXPECT_EQ(sort_by_remainder(1000), "aot");
  for (int call = 0; call < 15; ++call) EXPECT_EQ(sort_by_remainder(2000), "aot");
  EXPECT_EQ(sort_by_remainder(2000), "built");
}

TEST_F(Built, AStencilsCodeIsForDenseRowsAlone) {
  const std::vector<short> heights = seeded_values<short>(4000, -99, 99);
  out.assign(2000, 0);
  const auto slope = [&](const auto& input) {
    lambdajit::stencil(input, grid(out, 40, 50), boundary::clamp,
                       [](auto at) { return at(0, 1) - at(0, 0); });
  };
  EXPECT_THAT(run_built([&] { slope(grid(heights, 40, 50)); }), HasSubstr("specialised on"));
  EXPECT_EQ(out[57], heights[58] - heights[57]);
  const Events events = observe(without_jit(), [&] { slope(grid(heights, 40, 100).every({1, 2})); });
  EXPECT_EQ(events.last_call().code, "aot") << events;
  EXPECT_EQ(out[57], heights[115] - heights[114]);
}

TEST_F(Built, HasTheBitsOfTheProgramsOwnCodeAndOfJitCode) {
  const std::vector<float> values = seeded_values(n, 0.1F, 9.0F);
  const auto curve = [power = at_run_time(2.0F)](float x) { return std::pow(x, power) * x + x / 3; };
  std::vector<float> own(n), built(n), jit(n);
  std::ranges::transform(values, own.begin(), curve);
  const auto into = [&](std::vector<float>& result) {
    lambdajit::transform(values.begin(), values.end(), result.begin(), curve);
  };
  run_built([&] { into(built); });
  EXPECT_EQ(observe(jit_on_cpu(), [&] { into(jit); }).last_call().code, "jit");
  EXPECT_EQ(built, own);
  EXPECT_EQ(jit, own);
}

int offsets[16];

TEST_F(Built, SharesTheProgramsGlobals) {
  std::iota(std::begin(offsets), std::end(offsets), 5);
  EXPECT_EQ(how(transform(without_jit(), [](int x) { return x + offsets[x & 15]; }).last_call()),
            "cpu built");
}

TEST_F(Built, DoesNotRunACallThatItsProofDoesNotCover) {
  std::vector<int> chain(n, 0);
  const auto next = [](int x) { return x + 1; };
  const Events events = observe(
      without_jit(), [&] { lambdajit::transform(chain.begin(), chain.end() - 1, chain.begin() + 1, next); });
  EXPECT_EQ(chain.back(), n - 1);
  EXPECT_EQ(how(events.last_call()), "serial aot");
}

TEST_F(Built, IsIgnoredIfAnotherBuildMadeIt) {
  const auto twice = [](int& x) { x *= 2; };
  using Kernel = detail::map_kernel<int*, detail::none, detail::none, decltype(twice)>;
  using Context = detail::context<lambdajit_no_policy>;
  out.assign(n, 21);
  Kernel kernel{out.data(), {}, {}, twice};
  lambdajit_kernel_state state{};
  lambdajit_kernel descriptor = *detail::descriptor_of<Context, Kernel>();
  const std::string other(256, 'x');
  descriptor.state = &state;
  descriptor.built = other.data();
  const Events events = observe(without_jit(), [&] {
    detail::enter_runtime(Context{detail::site::here()}, &descriptor, kernel, n, n, nullptr);
  });
  EXPECT_EQ(out, std::vector(n, 42));
  EXPECT_EQ(how(events.last_call()), "cpu aot");
  EXPECT_EQ(events.count("analyse"), 1);
}

TEST_F(Built, APrintOnARarePathKeepsTheLanes) {
  const auto checked = [](int x) {
    if (x > 5000) std::fprintf(stderr, "%d is too large\n", x);
    return collatz(x);
  };
  for (const options& given : {without_jit(), jit_on_cpu()})
    EXPECT_THAT(transform(given, checked, policy::par).last_call().why,
                HasSubstr("; one element per SIMD lane"));
}

TEST_F(Built, ALocalVectorLiesOnTheStackUnlessItIsLarge) {
  for (const int length : {50, 50'000}) {
    const auto folded = [&length](int x) {
      std::vector<int> line(length);
      for (int k = 1; k < length; ++k) line[k] = line[k / 2] ^ (x + k);
      return line[length - 1] + line[length / 3];
    };
    in.resize(200);
    const Event call = transform(jit_on_cpu(), folded, policy::par).last_call();
    EXPECT_EQ(how(call), length == 50 ? "cpu jit" : "cpu aot") << call;
    EXPECT_EQ(call.why.find("allocates") == std::string::npos, length == 50) << call;
  }
}

TEST_F(Built, AnExceptionFromACalleeEndsTheProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    const scope settings({.device = device::serial, .jit = jit_mode::off});
    try {
      lambdajit::for_each(policy::par, in.begin(), in.end(), [](int x) {
        if (x > 900) throw x;
      });
    } catch (int) {
      std::_Exit(0);
    }
  };
  EXPECT_EXIT(run(), ::testing::KilledBySignal(SIGABRT), "terminate called after throwing");
}

TEST_F(Built, TheLastElementsErrnoRemains) {
  const auto both = [](double x) { return std::log(x) + std::exp(x); };
  for (const bool overflows_last : {false, true}) {
    std::vector<double> values(n, 1), results(n);
    values[n - 2] = overflows_last ? -1 : 1000;
    values[n - 1] = overflows_last ? 1000 : -1;
    for (const options& given : {without_jit(), jit_on_cpu()}) {
      int found = 0;
      const Events events = observe(given, [&] {
        lambdajit::transform(values.begin(), values.end(), results.begin(), both);
        found = errno;
      });
      EXPECT_EQ(found, overflows_last ? ERANGE : EDOM);
      EXPECT_NE(events.last_call().code, "aot");
    }
  }
}

TEST_F(Built, TakesATransposeInTilesThatDoNotDivideIt) {
  const int rows = at_run_time(301), columns = at_run_time(523);
  in = seeded_values(rows * columns, -1000, 1000);
  out.assign(in.size(), 1);
  EXPECT_THAT(run_built([&] {
                for_each_index(rows * columns,
                               [&](int i) { out[i % columns * rows + i / columns] += in[i]; });
              }),
              HasSubstr("tile by tile"));
  for (int i = 0; i < rows * columns; ++i) ASSERT_EQ(out[i % columns * rows + i / columns], in[i] + 1);
}

TEST_F(Built, SaysSoIfOnlyTheLaterStepsAreIndependent) {
  in = seeded_values(100'000, -1000, 1000);
  out = in;
  const int mask = at_run_time(0), rounds = at_run_time(3);
  const auto step = [=](std::vector<int>& values, int i) {
    for (int k = 0; k < rounds; ++k) values[i] = std::max(values[i], values[2 * i & mask]) + 1;
  };
  const Event call = observe(without_jit(), [&] {
                       for_each_index(int(out.size()), [&](int i) { step(out, i); });
                     }).last_call();
  for (int i = 0; i < std::ssize(in); ++i) step(in, i);
  EXPECT_TRUE(out == in);
  EXPECT_EQ(how(call), "cpu built") << call;
  EXPECT_THAT(call.reason, HasSubstr("ran in order, in the program's own code, and the others are proven"));
}

TEST_F(Built, ScansByKeyGoRunByRun) {
  std::vector<int> keys(400'000, 1), sums(keys.size());
  keys[3] = 2;
  EXPECT_THAT(run_built([&] { lambdajit::inclusive_scan_by_key(keys, keys, sums); }),
              HasSubstr("run by run"));
  EXPECT_TRUE(sums[2] == 3 && sums[3] == 2 && sums.back() == 399'996);
}

TEST_F(Built, ARepeatedCallIsProvenAnewWhenAValueChanges) {
  std::vector<int> values(4 * n);
  int shift = 0;
  const auto device = [&] {
    return observe(without_jit(),
                   [&] {
                     for_each_index(n - 8, [&](int i) {
                       for (int k = 0; k < 3; ++k)
                         values[3 * i + k + shift] = values[3 * i + (k + 1) % 3] + in[i + k] * in[i + 4];
                     });
                   })
        .last_call()
        .device;
  };
  for (const int next : {0, 0, 0, 0, 3, 3, 3, 0}) {
    shift = next;
    EXPECT_EQ(device(), shift == 0 ? "cpu" : "serial");
  }
}

}  // namespace
}  // namespace lambdajit::test
