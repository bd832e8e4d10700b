// What a site remembers from run to run, and what the process may spend on compiling.
#include "runtime/schedule/site_memory.hpp"

#include <gtest/gtest.h>

#include "runtime/schedule/cost.hpp"
#include "tests/support/temporary_folder.hpp"

namespace lambdajit {
namespace {

TEST(SiteMemory, ALaterRunKnowsThatTheGpuGained) {
  const test::TemporaryFolder folder;
  Settings settings;
  settings.cache = {folder / "cache", 1 << 20};
  const auto recall = [&](SiteMemory& memory, std::uint8_t hash) {
    memory.recall({.hash = {hash}}, settings);
    memory.wait();
  };
  SiteMemory first, later, other;
  recall(first, 1);
  first.gains_on_gpu = first.led_gainful_region = true;
  first.note_compiled(settings);
  recall(later, 1);
  recall(other, 2);
  EXPECT_TRUE(later.gains_on_gpu && later.led_gainful_region);
  EXPECT_FALSE(other.gains_on_gpu || other.led_gainful_region);
}

TEST(CompilingBudget, WhatIsSpentIsEarnedBackByGains) {
  constexpr double price = 40 * millisecond;
  EXPECT_FALSE(cost::can_process_afford(price, 0, /*is_leading=*/false));
  EXPECT_TRUE(cost::can_process_afford(price, 0, true));
  cost::begin_compiling(price);
  EXPECT_FALSE(cost::can_process_afford(price, 0, true));
  cost::end_compiling(price);
  cost::note_compiling(price);
  EXPECT_FALSE(cost::can_process_afford(price, 0, true));
  cost::note_call(price, 0);
  EXPECT_FALSE(cost::can_process_afford(price, 0, true));
  cost::note_call(price, 2 * price);
  EXPECT_TRUE(cost::can_process_afford(price, 0, true));
}

TEST(SiteMemory, ASiteLeadsByItsShareOfTheTimeSinceItsFirstCall) {
  const Settings settings{};
  cost::note_call(1000 * millisecond, 0);
  SiteMemory site;
  site.add_time(millisecond, settings);
  cost::note_call(2 * millisecond, 0);
  EXPECT_TRUE(site.is_leading());
  cost::note_call(2 * millisecond, 0);
  EXPECT_FALSE(site.is_leading());
}

}  // namespace
}  // namespace lambdajit
