// Where a call runs, in which code, and the reason that the user is given.
#include <atomic>
#include <list>
#include <thread>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

using Dispatch = RuntimeTest;

constexpr auto triple = [](int x) { return 3 * x; };

TEST_F(Dispatch, ASmallCallStartsNoCompiler) {
  in.resize(10);
  const Events events = transform({}, [](int x) { return x + 1; });
  EXPECT_EQ(how(events.last_call()), "serial aot");
  EXPECT_THAT(events.last_call().reason, HasSubstr("too little work"));
  EXPECT_EQ(events.all.size(), 1U) << events;
}

TEST_F(Dispatch, AnEmptyCallIsReportedToo) {
  in.clear();
  const Event call = transform(jit_on_cpu(), triple).last_call();
  EXPECT_EQ(call.n, 0);
  EXPECT_NE(call.reason, "");
}

TEST_F(Dispatch, AForcedDeviceTakesAnySize) {
  in.resize(2);
  EXPECT_EQ(how(transform(jit_on_cpu(), triple).last_call()), "cpu jit");
}

// Ahead of time this takes a minute. Once `factor` is the constant 1, the inner loop is gone.
TEST_F(Dispatch, ALongFirstCallMovesToJitCode) {
  std::vector<unsigned> values(400'000, 7);
  const auto slow = [factor = at_run_time(1U), rounds = at_run_time(200'000)](unsigned& value) {
    for (int round = 0; round < rounds; ++round) value *= factor;
    ++value;
  };
  const Event call =
      observe({.threads = 2}, [&] { lambdajit::for_each(values.begin(), values.end(), slow); }).last_call();
  EXPECT_EQ(std::ranges::count(values, 8U), std::ssize(values));
  EXPECT_EQ(call.code, "jit");
  EXPECT_THAT(call.why, HasSubstr("took over from ahead-of-time code"));
}

TEST_F(Dispatch, RepeatedCallsEarnACompilation) {
  in = seeded_values(50'000, -1000, 1000);
  const auto remainder = [divisor = at_run_time(7)](int x) { return x % divisor; };
  EXPECT_EQ(transform({}, remainder).last_call().code, "aot");
  int calls = 0;
  while (transform({}, remainder).last_call().code == "aot") ASSERT_LT(++calls, 100'000);
}

TEST_F(Dispatch, WithTheJitOffAProvenCallStillGetsThreads) {
  const Events events = transform({.device = device::cpu, .jit = jit_mode::off}, [](int x) { return x - 1; });
  EXPECT_EQ(how(events.last_call()), "cpu aot");
  EXPECT_THAT(events.last_call().reason, HasSubstr("the JIT is off"));
  EXPECT_EQ(events.count("compile"), 0);
}

TEST_F(Dispatch, TheSerialDeviceStillGetsJitCode) {
  const Event call = transform({.device = device::serial, .jit = jit_mode::always}, triple).last_call();
  EXPECT_EQ(how(call), "serial jit");
  EXPECT_THAT(call.reason, HasSubstr("set to serial"));
}

TEST_F(Dispatch, SequencedPoliciesStayOnTheCallingThread) {
  for (const Events& events :
       {transform(jit_on_cpu(), triple, policy::seq), transform(jit_on_cpu(), triple, policy::unseq)}) {
    EXPECT_EQ(events.last_call().device, "serial");
    EXPECT_THAT(events.last_call().reason, HasSubstr("its policy keeps it on the calling thread"));
  }
}

TEST_F(Dispatch, OneThreadMeansTheCallers) {
  std::vector<pthread_t> threads(100'000);
  observe({.threads = 1}, [&] {
    lambdajit::for_each(policy::par, threads.begin(), threads.end(),
                        [](pthread_t& id) { id = pthread_self(); });
  });
  EXPECT_EQ(std::ranges::count(threads, pthread_self()), std::ssize(threads));
}

TEST_F(Dispatch, ElementsThatWaitForEachOtherGetThreads) {
  if (std::thread::hardware_concurrency() < 2) GTEST_SKIP() << "needs two cores";
  std::atomic<int> arrived = 0;
  const Events events = observe({.threads = 2}, [&] {
    lambdajit::for_each_n(policy::par, CountingIterator(0), 2, [&](int) {
      for (++arrived; arrived < 2;) std::this_thread::yield();
    });
  });
  EXPECT_THAT(events.last_call().reason, HasSubstr("may wait for each other"));
}

TEST_F(Dispatch, ElementsThatOnlyAllocateWaitForNobody) {
  std::vector<std::string> words(4);
  const std::string word(100, 'w');
  const Events events = observe({.threads = 2}, [&] {
    for (int k = 0; k < 20; ++k)
      lambdajit::for_each(policy::par, words.begin(), words.end(), [&](std::string& each) { each = word; });
  });
  EXPECT_EQ(words, std::vector(4, word));
  for (const Event& call : events.of("call"))
    EXPECT_THAT(call.why, Not(HasSubstr("may wait for each other")));
}

TEST_F(Dispatch, AListRunsInOrder) {
  std::list<int> list{1, 2, 3};
  int running = 0;
  const Events events = observe(jit_on_cpu(), [&] {
    lambdajit::for_each(list.begin(), list.end(), [&](int& x) { x = running += x; });
  });
  EXPECT_EQ(list, (std::list{1, 3, 6}));
  EXPECT_EQ(how(events.last_call()), "serial aot");
  EXPECT_THAT(events.last_call().reason, HasSubstr("iterator"));
}

TEST_F(Dispatch, ParGetsThreadsWithoutBitcode) {
  const auto hidden = [](int x) { return at_run_time(x) + 1; };
  const Event call = transform(jit_on_cpu(), hidden, policy::par).last_call();
  EXPECT_EQ(how(call), "cpu aot");
  EXPECT_THAT(call.reason, HasSubstr("inline assembly"));
}

TEST_F(Dispatch, ExactSumsRepeatOnAnyNumberOfThreadsAndInEitherCode) {
  const std::vector<float> values = seeded_values(100'003, -1.0F, 1.0F);
  std::vector<float> sums;
  for (const jit_mode jit : {jit_mode::off, jit_mode::always}) {
    for (const int threads : {1, 2, 7}) {
      observe({.device = device::cpu, .jit = jit, .threads = threads, .math = math_mode::exact},
              [&] { sums.push_back(lambdajit::reduce(policy::par, values.begin(), values.end())); });
    }
  }
  EXPECT_NEAR(sums[0], std::accumulate(values.begin(), values.end(), 0.0), 1e-2);
  EXPECT_THAT(sums, ::testing::Each(sums[0]));
}

TEST_F(Dispatch, UnderAPolicyAnExceptionEndsTheProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&](jit_mode jit) {
    const scope settings({.device = device::cpu, .jit = jit, .cache_size = 0});
    try {
      lambdajit::for_each(policy::par, in.begin(), in.end(), [](int x) {
        if (x > 900) throw x;
      });
    } catch (int) {
      std::_Exit(0);
    }
  };
  EXPECT_EXIT(run(jit_mode::off), ::testing::KilledBySignal(SIGABRT), "terminate");
  EXPECT_EXIT(run(jit_mode::always), ::testing::KilledBySignal(SIGABRT), "terminate");
}

}  // namespace
}  // namespace lambdajit::test
