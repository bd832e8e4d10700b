// The tuner's parts that need no kernel: the text of schedules, the order of the search, and a duel's
// verdict.
#include "runtime/schedule/tune/search.hpp"

#include <gmock/gmock.h>

#include <random>

#include "runtime/base/clock.hpp"
#include "runtime/schedule/tune/duel.hpp"

namespace lambdajit::tune {
namespace {

using testing::ElementsAre;

Bounds bounds_of(const char* text) { return parse_bounds(text).value(); }

TEST(ScheduleText, HasValuesListsAndRanges) {
  const Bounds bounds = bounds_of(" Vectoriser=LANES\tunroll=2..8  grain=100..500,7 cache=none..l1");
  EXPECT_THAT(bounds.choices[Knob::unroll], ElementsAre(2, 4, 8));
  EXPECT_THAT(bounds.choices[Knob::grain], ElementsAre(100, 200, 400, 500, 7));
  EXPECT_THAT(bounds.choices[Knob::cache], ElementsAre(prefer_nothing, prefer_shared, prefer_l1));
  EXPECT_TRUE(bounds.choices[Knob::width].empty());
  EXPECT_EQ(to_text(bounds.first), "vectoriser=lanes unroll=2 grain=100 cache=none");
}

TEST(ScheduleText, RefusesWhatItDoesNotUnderstand) {
  for (const char* text :
       {"speed=1", "unroll", "unroll=", "unroll=3", "unroll=16", "unroll=4..2", "unroll=1,", "unroll=1..",
        "grain=0", "grain=-4", "grain=99999999999", "vectoriser=1", "=2"}) {
    EXPECT_FALSE(parse_bounds(text)) << text;
  }
}

// Width is best at 256, and the best unrolling depends on the width.
int modelled_time(const Tuning& tuning) {
  return std::abs(tuning[Knob::width] - 256) + std::abs(tuning[Knob::unroll] - 1024 / tuning[Knob::width]);
}
void step(Search& search) {
  search.conclude(modelled_time(*search.challenger()) < modelled_time(search.best()));
}

TEST(SearchOrder, FindsTheBestWithoutTryingEverything) {
  const Bounds bounds = bounds_of("width=512,256,128 unroll=1..8 grain=64..512");
  Search search(bounds.choices, bounds.first);
  while (search.challenger()) step(search);
  EXPECT_EQ(to_text(search.best()), "width=256 unroll=4 grain=64");
  EXPECT_LT(search.tried(), 3 * 4 * 4 / 2);
}

TEST(SearchOrder, FindsAGainThatNeedsTwoKnobsAtOnce) {
  const Bounds bounds = bounds_of("width=512,256,128 unroll=1..8");
  Search search(bounds.choices, bounds.first);
  while (search.challenger()) search.conclude(to_text(*search.challenger()) == "width=256 unroll=2");
  EXPECT_EQ(to_text(search.best()), "width=256 unroll=2");
}

TEST(SearchOrder, GoesOnWhereItWasSaved) {
  const Bounds bounds = bounds_of("width=512,256,128 unroll=1..8");
  Search first(bounds.choices, bounds.first);
  for (int k = 0; k < 3; ++k) step(first);
  Search second(bounds.choices, bounds.first);
  second.restore(first.save());
  EXPECT_EQ(second.tried(), 4);
  EXPECT_EQ(second.best(), first.best());
  while (second.challenger()) step(second);
  EXPECT_EQ(to_text(second.best()), "width=256 unroll=4");
}

TEST(SearchOrder, TheRaceComesFirstAndIsRunAgain) {
  Choices choices = bounds_of("width=256,128 vectoriser=loop,lanes").choices;
  choices[Knob::code] = {0, own_code};
  Search search(choices, bounds_of("vectoriser=lanes width=256").first);
  std::vector<std::string> order;
  for (bool wins = true; search.challenger(); search.conclude(std::exchange(wins, false)))
    order.push_back(to_text(*search.challenger()));
  EXPECT_THAT(order, ElementsAre("vectoriser=lanes width=256 code=aot", "vectoriser=loop width=256"));
  search.race_again();
  EXPECT_EQ(to_text(search.challenger().value()), "vectoriser=lanes width=256");
}

struct Fought {
  Duel::Result result = Duel::Result::open;
  int calls = 0;
};

Fought fight(
    double best_time, double ratio, const std::function<double(int)>& noise = [](int) { return 1; }) {
  Duel duel;
  Fought fought;
  while (fought.result == Duel::Result::open) {
    const double time = best_time * (duel.is_challengers_turn() ? ratio : 1) * noise(fought.calls++);
    fought.result = duel.record(std::int64_t(time), 1000);
  }
  return fought;
}

TEST(Duels, OnlyARealGainWins) {
  EXPECT_EQ(fight(millisecond, 0.9).result, Duel::Result::won);
  EXPECT_EQ(fight(millisecond, 0.99).result, Duel::Result::lost);
}

TEST(Duels, AClearLoserIsStoppedEarly) {
  EXPECT_EQ(fight(millisecond, 2).calls, 6);
  EXPECT_EQ(fight(100 * millisecond, 2).calls, 2);
}

TEST(Duels, TwoGlancesStopOnlyAFarSlowerChallenger) {
  for (const double ratio : {0.1, 1.4, 3.0}) {
    Duel duel(/*starts_with_glances=*/true);
    Duel::Result result = Duel::Result::open;
    while (duel.is_glancing() && result == Duel::Result::open)
      result = duel.record(duel.is_challengers_turn() ? std::int64_t(9000 * ratio) : 9000, 9);
    EXPECT_EQ(result, ratio == 3 ? Duel::Result::lost : Duel::Result::open);
  }
}

TEST(Duels, OnlyAChallengerThatWinsATieCanWinAtAGlance) {
  for (const double ratio : {0.5, 0.9}) {
    Duel duel(/*starts_with_glances=*/true, /*wins_a_tie=*/true);
    Duel::Result result = Duel::Result::open;
    while (duel.is_glancing() && result == Duel::Result::open)
      result = duel.record(duel.is_challengers_turn() ? std::int64_t(9000 * ratio) : 9000, 9);
    EXPECT_EQ(result, ratio == 0.5 ? Duel::Result::won : Duel::Result::open);
  }
}

TEST(Duels, ASteadyLeadNeedsFewerTurnsThanATie) {
  EXPECT_EQ(fight(100 * microsecond, 0.9).calls, 14);
  EXPECT_EQ(fight(100 * microsecond, 1.1).calls, 14);
  EXPECT_EQ(fight(100 * microsecond, 1.01).calls, 62);
}

TEST(Duels, SeeThroughDriftAndInterruptions) {
  std::mt19937 random(1);
  const auto noise = [&](int call) { return (1 + 0.01 * call) * (random() % 8 == 0 ? 5 : 1); };
  for (int round = 0; round < 20; ++round) {
    EXPECT_EQ(fight(100 * microsecond, 0.85, noise).result, Duel::Result::won);
    EXPECT_EQ(fight(100 * microsecond, 1.05, noise).result, Duel::Result::lost);
  }
}

}  // namespace
}  // namespace lambdajit::tune
