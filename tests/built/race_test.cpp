// The race, and what a site remembers. A winner is named only where it is ahead by a factor of many.
#include <lambdajit/algorithms/filter.hpp>
#include <lambdajit/algorithms/scan.hpp>
#include <lambdajit/decisions.hpp>
#include <list>
#include <thread>

#include "tests/runtime/runtime_test.hpp"

// The plugin makes this true in the bitcode that it embeds.
extern "C" inline bool lambdajit_in_kernel() noexcept { return false; }

namespace lambdajit::test {
namespace {

using Race = RuntimeTest;

// It takes the same steps in any code, but far longer in ours.
template <int Tag>
int slow_when_compiled(int x) {
  auto bits = unsigned(x);
  for (int k = 0; k < (lambdajit_in_kernel() ? 3000 : 30); ++k)
    bits = k < 30 ? bits * bits + Tag : bits * (bits | 1) + 1;
  return int(bits) == 12345 ? x : x + Tag;
}

void repeat_until(const std::function<bool()>& is_done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!is_done()) ASSERT_LT(std::chrono::steady_clock::now(), deadline);
}

TEST_F(Race, TheProgramsOwnCodeWinsIfItIsFaster) {
  const auto work = [](int x) { return slow_when_compiled<1>(x); };
  repeat_until([&] {
    const Event call = transform({.threads = 1}, work).last_call();
    return call.code == "aot" && call.reason.find("measured to be fastest") != std::string::npos;
  });
  const Events forced = transform({.jit = jit_mode::always, .threads = 1}, work);
  EXPECT_EQ(forced.last_call().code, "jit");
  EXPECT_EQ(forced.count("tune"), 0);
}

TEST_F(Race, IsRunWithinOneLongCall) {
  in = seeded_values(2'000'000, -1000, 1000);
  const Events events =
      transform({.jit = jit_mode::off, .threads = 1}, [](int x) { return slow_when_compiled<2>(x); });
  ASSERT_GE(events.count("tune"), 1) << events;
  EXPECT_EQ(events.of("tune").front().name, "won");
  EXPECT_EQ(events.last_call().code, "aot");
}

TEST_F(Race, IsRunOnCallsOfFewLongSteps) {
  in = seeded_values(100, -1000, 1000);
  const auto work = [](int x) {
    for (int k = 0; k < 100; ++k) x = slow_when_compiled<3>(x);
    return x;
  };
  repeat_until([&] { return transform({.jit = jit_mode::off, .threads = 1}, work).count("tune") != 0; });
  EXPECT_EQ(transform({.jit = jit_mode::off, .threads = 1}, work).last_call().code, "aot");
}

TEST_F(Race, TheProgramsOwnCodeIsThenSparedMostProofs) {
  in.resize(1000);
  const auto work = [](int x) { return slow_when_compiled<4>(x); };
  const options given{.jit = jit_mode::off, .threads = 1};
  const auto is_spared = [&] {
    return transform(given, work).last_call().reason.ends_with("no proof was tried");
  };
  repeat_until(is_spared);
  repeat_until(std::not_fn(is_spared));
  repeat_until(is_spared);
  in.resize(500'000, 7);
  EXPECT_FALSE(is_spared());
}

TEST_F(Race, ItsKnobsCanBePinned) {
  in = seeded_values(1'000'000, -1000, 1000);
  const auto work = [](int x) { return x * x + 3; };
  EXPECT_EQ(how(transform({.schedule = "code=aot threads=one"}, work).last_call()), "serial aot");
  EXPECT_EQ(how(transform({.threads = 2, .schedule = "code=built threads=all"}, work).last_call()),
            "cpu built");
}

// Each run is a child process, which knows only what the cache holds.
class Runs : public RuntimeTest {
 protected:
  Events in_child(options given, const std::function<void()>& code) {
    given.threads = given.threads.value_or(1);
    given.cache_dir = folder() / "kept";
    given.trace = folder() / ("run" + std::to_string(++runs_));
    EXPECT_EXIT(
        {
          const scope settings(given);
          code();
          std::exit(0);
        },
        testing::ExitedWithCode(0), "");
    return read_trace(*given.trace);
  }

 private:
  int runs_ = 0;
};

void mix(std::vector<unsigned>& values, unsigned divisor) {
  lambdajit::for_each(values.begin(), values.end(), [divisor](unsigned& value) {
    for (int k = 0; k < 50; ++k) value = value * 31 + value % divisor;
  });
}

TEST_F(Runs, ASiteThatWasLongLastTimeTakesItsCodeFromTheCacheAtOnce) {
  std::vector<unsigned> values(20'000, 7);
  const Events first = in_child({.record = true}, [&] {
    repeat_until([&] { return mix(values, at_run_time(13)), last_decision()->jit; });
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  });
  EXPECT_EQ(first.count("compile"), 1);
  const Events second = in_child({.record = true}, [&] {
    repeat_until([&] {
      mix(values, at_run_time(13));
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return last_decision()->jit;
    });
  });
  EXPECT_EQ(second.count("compile"), 0);
  EXPECT_EQ(second.count("load"), 1);
  EXPECT_LT(second.count("call"), first.count("call"));
}

TEST_F(Runs, AFirstScanOrSelectBeginsWhileTheThreadsStart) {
  if (std::thread::hardware_concurrency() < 2) GTEST_SKIP() << "needs two cores";
  in = seeded_values(4'000'000, -100, 100);
  out.resize(in.size());
  std::vector<int> sums(in.size()), kept;
  std::inclusive_scan(in.begin(), in.end(), sums.begin());
  const auto is_even = [](int x) { return x % 2 == 0; };
  std::copy_if(in.begin(), in.end(), std::back_inserter(kept), is_even);
  const std::function<bool()> calls[] = {
      [&] { return lambdajit::inclusive_scan(policy::par, in.begin(), in.end(), out.begin()), out == sums; },
      [&] {
        const auto end = lambdajit::copy_if(policy::par, in.begin(), in.end(), out.begin(), is_even);
        return std::equal(out.begin(), end, kept.begin(), kept.end());
      }};
  for (const auto& is_right : calls) {
    repeat_until([&] {
      const Events events =
          in_child({.jit = jit_mode::off, .threads = 2}, [&] { is_right() ? void() : std::abort(); });
      return HasFailure() ||
             events.last_call().why.find("while the threads were starting") != std::string::npos;
    });
  }
}

TEST_F(Runs, ACompilationThatIsGivenUpIsInTheTrace) {
  std::vector<unsigned> values(2000, 7);
  const Events events = in_child({.jit = jit_mode::always, .compile_limit = 1}, [&] { mix(values, 17); });
  ASSERT_EQ(events.count("abandon"), 1) << events;
  EXPECT_THAT(events.of("abandon").front().reason, HasSubstr("LAMBDAJIT_COMPILE_LIMIT"));
}

TEST_F(Race, ACallInOrderShowsItsTime) {
  std::list<int> list(3);
  const Events events = observe({}, [&] {
    lambdajit::for_each(list.begin(), list.end(),
                        [](int& x) { std::this_thread::sleep_for(std::chrono::milliseconds(++x)); });
  });
  EXPECT_EQ(list, std::list(3, 1));
  EXPECT_GE(events.last_call().dur, 3000);
}

}  // namespace
}  // namespace lambdajit::test
