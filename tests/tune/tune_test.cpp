// Tuning on the CPU. Which schedule wins depends on the clock, so no test here says which.
#include <gmock/gmock.h>

#include <cmath>
#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <set>
#include <thread>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using testing::AnyOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

options tuned(tune_mode mode, const std::string& schedule = "") {
  options given = jit_on_cpu();
  given.threads = 2;
  given.tune = mode;
  given.schedule = schedule;
  return given;
}

// Each `Tag` is a kernel with a search of its own. An element that runs twice, or not at all, shows.
template <int Tag>
struct Orbits {
  std::vector<float> in = seeded_values(4099, 0.1F, 0.9F);
  std::vector<float> out = std::vector<float>(in.size());
  std::vector<float> expected = out;

  void operator()() {
    const auto advance = [](float x, float old) {
      for (int k = 0; k < 40 && x < 0.97F; ++k) x = 3.9F * x * (1 - x);
      return x + old / 2;
    };
    lambdajit::transform(in.begin(), in.end(), out.begin(), out.begin(), advance);
    std::transform(in.begin(), in.end(), expected.begin(), expected.begin(), advance);
    ASSERT_TRUE(out == expected);
  }
};

void until_final(const std::function<void()>& call) {
  int calls = 0;
  do call();
  while (!last_tuning().is_final && ++calls < 20'000);
}

std::set<std::string> schedules_in(const Events& events) {
  std::set<std::string> schedules;
  for (const Event& event : events.of("tune")) schedules.insert(event.args.at("schedule"));
  return schedules;
}

class Tuner : public TracedTest {
 protected:
  Tuner() {
    set_log_handler([this](log_level, std::string_view line) { lines.emplace_back(line); });
  }
  ~Tuner() override { set_log_handler({}); }

  std::vector<std::string> lines;
};

TEST_F(Tuner, AFullSearchKeepsEveryBitAndReportsAsItGoes) {
  Orbits<0> call;
  const Events events = observe(tuned(tune_mode::full), [&] { until_final(std::ref(call)); });
  const tuning found = last_tuning();
  ASSERT_TRUE(found.is_final);
  for (const char* tried : {"vectoriser=loop", "vectoriser=lanes", "unroll=1", "unroll=8", "grain="})
    EXPECT_THAT(schedules_in(events), testing::Contains(HasSubstr(tried)));
  ASSERT_EQ(lines.size(), std::size_t(found.tried));
  EXPECT_THAT(lines.front(), HasSubstr(" times as long as vectoriser=lanes"));
  EXPECT_THAT(lines.back(), HasSubstr(found.schedule + " is the best of " + std::to_string(found.tried)));

  EXPECT_THAT(observe(tuned(tune_mode::automatic), std::ref(call)).last_call().why, Not(HasSubstr("tuned")));
  options unforced = tuned(tune_mode::automatic);
  unforced.jit = jit_mode::automatic;
  const Events later = observe(unforced, [&] { until_final(std::ref(call)); });
  EXPECT_THAT(later.last_call().why, EndsWith("; tuned to " + found.schedule));
  EXPECT_THAT(observe(tuned(tune_mode::off), std::ref(call)).last_call().why, Not(HasSubstr("tuned")));
  EXPECT_THAT(observe(tuned(tune_mode::off, found.schedule), std::ref(call)).last_call().why,
              EndsWith("; pinned to " + found.schedule));
}

TEST_F(Tuner, APinHoldsFromTheFirstCall) {
  Orbits<1> call;
  const std::string pin = "vectoriser=lanes width=128 unroll=2 grain=100";
  const Events events = observe(tuned(tune_mode::full, pin), std::ref(call));
  EXPECT_EQ(events.count("compile"), 1);
  EXPECT_EQ(events.count("tune"), 0);
  EXPECT_THAT(events.last_call().why, EndsWith("2 x 4 at once; pinned to " + pin));
  EXPECT_EQ(last_tuning().schedule, pin);
}

TEST_F(Tuner, ASearchStaysWithinItsBounds) {
  Orbits<2> call;
  const Events events = observe(tuned(tune_mode::full, "vectoriser=lanes width=128 unroll=1..2 grain=512"),
                                [&] { until_final(std::ref(call)); });
  EXPECT_EQ(last_tuning().tried, 2);
  EXPECT_THAT(schedules_in(events), testing::Each(AnyOf("vectoriser=lanes width=128 unroll=1 grain=512",
                                                        "vectoriser=lanes width=128 unroll=2 grain=512")));
}

TEST_F(Tuner, AShortRunPaysForNothing) {
  Orbits<3> call;
  const Events events = observe({.threads = 2}, [&] {
    for (int k = 0; k < 20; ++k) call();
  });
  EXPECT_EQ(events.count("compile"), 0);
  EXPECT_FALSE(last_tuning().is_final);
}

TEST_F(Tuner, ALongRunIsTunedUnaskedAndInSilence) {
  Orbits<4> call;
  options given = tuned(tune_mode::automatic, "vectoriser=lanes width=128 unroll=4 grain=512,1024");
  given.jit = jit_mode::automatic;
  const Events events = observe(given, [&] { until_final(std::ref(call)); });
  EXPECT_EQ(last_tuning().tried, 2);
  EXPECT_THAT(schedules_in(events), testing::IsSupersetOf({HasSubstr("code=aot"), HasSubstr("grain=1024")}));
  EXPECT_TRUE(lines.empty());
}

TEST_F(Tuner, AnExactSumKeepsItsGrouping) {
  const std::vector<float> values = seeded_values(20'011, -1.0F, 1.0F);
  std::set<float> sums;
  const auto sum = [&] { sums.insert(lambdajit::reduce(std::execution::par, values.begin(), values.end())); };
  for (options given : {tuned(tune_mode::full), tuned(tune_mode::off, "vectoriser=lanes unroll=8 grain=3")}) {
    given.math = math_mode::exact;
    observe(given, [&] { given.tune == tune_mode::full ? until_final(sum) : sum(); });
  }
  EXPECT_GT(lines.size(), 3U);
  EXPECT_EQ(sums.size(), 1U);
}

TEST_F(Tuner, AScanIsTuned) {
  const std::vector<int> values = seeded_values(100'003, -9, 9);
  std::vector<int> expected(values.size());
  std::inclusive_scan(values.begin(), values.end(), expected.begin());
  const Events events = observe(tuned(tune_mode::full), [&] {
    until_final([&] {
      std::vector<int> sums(values.size());
      lambdajit::inclusive_scan(values.begin(), values.end(), sums.begin());
      ASSERT_TRUE(sums == expected);
    });
  });
  for (const char* tried : {"width=128", "grain=4096"})
    EXPECT_THAT(schedules_in(events), testing::Contains(HasSubstr(tried)));
  EXPECT_THAT(events.last_call().why, HasSubstr("; tuned to "));
}

TEST_F(Tuner, ThreadsShareOneSearch) {
  const auto search = [&] {
    options given = tuned(tune_mode::full, "vectoriser=lanes width=128 unroll=1,2 grain=512,1024");
    given.cache_size = 0;
    const scope settings(given);
    Orbits<5> call;
    until_final(std::ref(call));
    EXPECT_TRUE(last_tuning().is_final);
  };
  std::thread other(search);
  search();
  other.join();
  EXPECT_EQ(std::ranges::count_if(lines, [](auto& line) { return line.find("is the best") != line.npos; }),
            1);
}

TEST_F(Tuner, TheNextProcessTakesUpTheWinner) {
  Orbits<6> call;
  options given = tuned(tune_mode::full, "vectoriser=loop,lanes width=128 unroll=2");
  given.threads = 1;  // As a forked child has.
  given.cache_dir = folder() / "schedules";
  EXPECT_EXIT(
      {
        const scope settings(given);
        until_final(std::ref(call));
        std::_Exit(0);
      },
      testing::ExitedWithCode(0), "");
  given.tune = tune_mode::automatic;
  given.jit = jit_mode::automatic;
  const Events events = observe(given, [&] { until_final(std::ref(call)); });
  EXPECT_EQ(events.count("compile"), 0) << events;
  EXPECT_THAT(events.last_call().why, HasSubstr("; tuned to "));
  EXPECT_EQ(last_tuning().tried, 2);
}

TEST_F(Tuner, ABadScheduleIsAnErrorThatSaysWhatIsValid) {
  EXPECT_THAT([] { const scope settings({.schedule = "unroll=3"}); },
              testing::ThrowsMessage<error>(
                  testing::AllOf(HasSubstr("LAMBDAJIT_SCHEDULE=\"unroll=3\""), HasSubstr("unroll=1..8"))));
}

}  // namespace
}  // namespace lambdajit::test
