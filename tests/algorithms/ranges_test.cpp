// `std::ranges` under `--stdpar=all`.
#include <gmock/gmock.h>

#include <algorithm>
#include <execution>
#include <list>
#include <ranges>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

namespace ranges = std::ranges;
using std::execution::par;  // NOLINT(misc-unused-using-decls): see below.

class Ranges : public TracedTest {
 protected:
  struct Row {
    int price, place;
    bool operator==(const Row&) const = default;
  };
  static constexpr int count = 5003;

  Ranges() {
    for (const int price : prices) rows.push_back({price, int(rows.size())});
  }

  void expect_parallel(const std::function<void()>& code) {
    const Event call = observe(jit_on_cpu(), code).last_call();
    EXPECT_EQ(call.device + " " + call.code, "cpu jit") << call;
    EXPECT_THAT(call.site, testing::HasSubstr("ranges_test.cpp"));
  }

  std::vector<int> prices = seeded_values(count, 0, 999), out = std::vector<int>(count);
  std::vector<Row> rows;
};

TEST_F(Ranges, CallsWithNoPolicyAreTakenOverWithProjectionsAndViews) {
  std::vector<Row> expected = rows;
  ranges::stable_sort(expected.begin(), expected.end(), {}, &Row::price);
  expect_parallel([&] { EXPECT_EQ(ranges::stable_sort(rows, {}, &Row::price), rows.end()); });
  EXPECT_TRUE(rows == expected);

  expect_parallel([&] {
    const auto [in, end] =
        ranges::transform(std::views::iota(0, count), out.begin(), [](int i) { return 2 * i; });
    EXPECT_TRUE(*in == count && end == out.end());
  });
  EXPECT_EQ(out.back(), 2 * count - 2);

  const auto halves = out | std::views::transform([](int value) { return value / 2; });
  expect_parallel([&] { EXPECT_EQ(ranges::count_if(halves, [](int value) { return value < 10; }), 10); });
  expect_parallel([&] { EXPECT_EQ(ranges::find(rows, 4000, &Row::place)->place, 4000); });
  expect_parallel(
      [&] { EXPECT_EQ(ranges::remove_if(out, [](int value) { return value >= 20; }).size(), count - 10); });
}

TEST_F(Ranges, EraseIf) {
  const auto is_cheap = [](int price) { return price < 300; };
  const auto cheap = std::size_t(std::count_if(prices.begin(), prices.end(), is_cheap));
  expect_parallel([&] { EXPECT_EQ(std::erase_if(prices, is_cheap), cheap); });
  EXPECT_EQ(prices.size(), count - cheap);
  EXPECT_TRUE(ranges::none_of(prices, is_cheap));
}

TEST_F(Ranges, WhatCannotBeSplitStaysWithTheLibrary) {
  static_assert([] {
    std::array values{3, 1, 2};
    ranges::sort(values);
    return values[0];
  }() == 1);
  static_assert(std::is_same_v<decltype(ranges::find(std::vector<int>(), 1)), ranges::dangling>);
  static_assert(!std::is_invocable_v<decltype(ranges::sort), std::list<int>&>);
  const std::list<int> linked{1, 2, 3};
  const std::vector<std::string> words{"a", "b"};
  const Events events = observe(jit_on_cpu(), [&] { EXPECT_EQ(ranges::count(linked, 2), 1); });
  EXPECT_EQ(events.count("call"), 0) << events;
  EXPECT_EQ(ranges::count(words, "b"), 1);
}

#ifndef __clang_analyzer__  // These need the plugin, which clang-tidy does not load.
TEST_F(Ranges, APolicyTakesRangesOrIterators) {
  expect_parallel([&] { EXPECT_EQ(ranges::sort(par, rows, ranges::greater(), &Row::price), rows.end()); });
  EXPECT_TRUE(ranges::is_sorted(par, rows.begin(), rows.end(), ranges::greater(), &Row::price));
  expect_parallel(
      [&] { EXPECT_EQ(ranges::for_each(par, out.begin(), out.end(), [](int& x) { x = 7; }), out.end()); });
  EXPECT_EQ(out.back(), 7);
  const auto [least, most] = ranges::minmax_element(par, prices);
  EXPECT_TRUE(*least == 0 && *most == 999);
  ranges::nth_element(par, prices.begin(), prices.begin() + 1, prices.end());
  EXPECT_EQ(prices[0], 0);
}

TEST_F(Ranges, WithAPolicyAnOutputIsARangeThatBoundsTheCall) {
  std::vector<int> few(2000, -1);
  expect_parallel([&] {
    const auto [in, in2, end] = ranges::transform(par, prices, rows, few, std::plus(), {}, &Row::place);
    EXPECT_TRUE(in == prices.begin() + 2000 && in2 == rows.begin() + 2000 && end == few.end());
  });
  EXPECT_EQ(few.back(), prices[1999] + 1999);

  const auto is_even = [](int i) { return i % 2 == 0; };
  const auto [in, end] = ranges::copy_if(par, std::views::iota(0, count), few, is_even);
  EXPECT_TRUE(*in == 4000 && end == few.end() && few.back() == 3998);
  EXPECT_EQ(ranges::copy(par, prices.begin(), prices.end(), few.begin(), few.end()).in,
            prices.begin() + 2000);
}
#endif

}  // namespace
}  // namespace lambdajit::test
