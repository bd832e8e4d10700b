// Living with the host program's threads, arenas and floating-point modes.
#include <pmmintrin.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <bit>
#include <cfenv>
#include <latch>
#include <thread>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

using Host = RuntimeTest;

long sum_of_remainders(int count, int divisor) {
  return lambdajit::transform_reduce(CountingIterator(0), CountingIterator(count), 0L, std::plus<>(),
                                     [=](int i) { return long(i % divisor); });
}

long expected_sum(int count, int divisor) {
  const long rest = count % divisor;
  return long(count / divisor) * divisor * (divisor - 1) / 2 + rest * (rest - 1) / 2;
}

TEST_F(Host, ManyThreadsMakeTheFirstCallAtOnce) {
  constexpr int threads = 8;
  constexpr int calls = 20;
  options given = jit_on_cpu();
  given.trace = folder() / "shared.json";
  given.cache_size = 0;
  std::latch start(threads);
  {
    std::vector<std::jthread> team(threads);
    for (int k = 0; k < threads; ++k) {
      team[k] = std::jthread([&, k] {
        const scope settings(given);
        start.arrive_and_wait();
        for (int call = 0; call < calls; ++call) {
          EXPECT_EQ(sum_of_remainders(n, 2 + k + call), expected_sum(n, 2 + k + call));
        }
      });
    }
  }
  const std::vector<Event> traced = read_trace(*given.trace).of("call");
  EXPECT_EQ(traced.size(), threads * calls);
  for (const Event& call : traced) EXPECT_EQ(how(call), "cpu jit");
}

TEST_F(Host, NestedCallsInheritTheScopeOnEveryWorker) {
  std::vector<long> sums(24);
  const Events events = observe(jit_on_cpu(), [&] {
    lambdajit::for_each_n(policy::par, CountingIterator(0), sums.size(),
                          [&](int row) { sums[row] = sum_of_remainders(n + row, 7); });
  });
  for (int row = 0; row < std::ssize(sums); ++row) EXPECT_EQ(sums[row], expected_sum(n + row, 7));
  EXPECT_EQ(events.count("call"), std::ssize(sums) + 1);
  for (const Event& call : events.of("call")) EXPECT_EQ(call.device, "cpu") << call;
}

TEST_F(Host, ACallStaysInTheCallersArenaAndChangesNoGlobalSetting) {
  const auto limit = [] {
    return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  };
  const std::size_t before = limit();
  std::vector<int> widths(100'000);
  observe(jit_on_cpu(), [&] {
    tbb::task_arena(1).execute([&] {
      lambdajit::for_each(policy::par, widths.begin(), widths.end(),
                          [](int& width) { width = tbb::this_task_arena::max_concurrency(); });
    });
  });
  EXPECT_EQ(std::ranges::count(widths, 1), std::ssize(widths));
  EXPECT_EQ(limit(), before);
}

TEST_F(Host, ACancelledTaskGroupSkipsNoElement) {
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    EXPECT_EQ(how(transform(jit_on_cpu(), [](int x) { return x + 2; }).last_call()), "cpu jit");
  });
}

// The workers start, and the first code is compiled, in the default mode.
TEST_F(Host, TheRoundingModeHoldsOnEveryWorker) {
  in = seeded_values(400'000, 1, 1000);
  const auto scale = [one = at_run_time(1.0F), three = at_run_time(3.0F)](int x) {
    return std::bit_cast<int>(float(x) * (one / three));
  };
  for (const int mode : {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    EXPECT_EQ(how(transform(jit_on_cpu(), at_run_time(scale)).last_call()), "cpu jit");
  }
}

TEST_F(Host, TheDenormalModeHoldsOnEveryWorker) {
  in = seeded_values(400'000, 1, 1000);  // As floats, these bits are denormal.
  const auto scale = [one = at_run_time(1.0F)](int x) {
    return std::bit_cast<int>(std::bit_cast<float>(x) * one);
  };
  const unsigned usual = _mm_getcsr();
  for (const unsigned flush : {0U, _MM_FLUSH_ZERO_ON, _MM_DENORMALS_ZERO_ON, 0U}) {
    _mm_setcsr(usual | flush);
    EXPECT_EQ(how(transform(jit_on_cpu(), at_run_time(scale)).last_call()), "cpu jit");
    EXPECT_EQ(out[0], flush == 0 ? in[0] : 0);
  }
}

TEST_F(Host, OnlyTheElementsChangeErrno) {
  observe(jit_on_cpu(), [&] {
    errno = EDOM;
    lambdajit::for_each(in.begin(), in.end(), [](int& x) { x *= 11; });
    EXPECT_EQ(errno, EDOM);
    lambdajit::for_each(in.begin(), in.end(), [](int& x) { x = errno++; });
    EXPECT_EQ(errno, EDOM + n);
    EXPECT_EQ(in[0], EDOM);
  });
}

TEST_F(Host, TheRuntimesOwnArithmeticRaisesNoFloatingPointException) {
  observe(jit_on_cpu(), [&] {
    std::feclearexcept(FE_ALL_EXCEPT);
    for (int k = 0; k < 3; ++k) lambdajit::for_each(in.begin(), in.end(), [](int& x) { x += 13; });
    EXPECT_EQ(std::fetestexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW), 0);
  });
}

}  // namespace
}  // namespace lambdajit::test
