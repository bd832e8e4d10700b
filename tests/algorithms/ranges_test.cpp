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

TEST_F(Ranges, ACopyEndsAtTheFirstValueThatDoesNotFit) {
  using testing::ElementsAre;
  const std::vector<int> in{1, 1, 2, 3, 3, 4, 5, 6};
  std::vector<int> three(3), two(2);
  const auto is_even = [](int i) { return i % 2 == 0; };
  const auto place = [&](auto at) { return at - in.begin(); };
  EXPECT_EQ(place(ranges::remove_copy(par, in, three, 1).in), 5);
  EXPECT_THAT(three, ElementsAre(2, 3, 3));
  EXPECT_EQ(place(ranges::remove_copy_if(par, in, three, is_even).in), 4);
  EXPECT_THAT(three, ElementsAre(1, 1, 3));
  EXPECT_EQ(place(ranges::unique_copy(par, in, three).in), 5);
  EXPECT_THAT(three, ElementsAre(1, 2, 3));
  EXPECT_EQ(place(ranges::partition_copy(par, in, two, three, is_even).in), 4);
  EXPECT_EQ(place(ranges::replace_copy(par, in, three, 1, 9).in), 3);
  EXPECT_THAT(three, ElementsAre(9, 9, 2));
  EXPECT_EQ(place(ranges::reverse_copy(par, in, three).in2), 5);
  EXPECT_THAT(three, ElementsAre(6, 5, 4));
  EXPECT_EQ(
      place(ranges::rotate_copy(par, in.begin(), in.end() - 2, in.end(), three.begin(), three.end()).in2), 1);
  EXPECT_THAT(three, ElementsAre(5, 6, 1));
  EXPECT_EQ(place(ranges::copy_n(par, in.begin() + 2, 5, two.begin(), two.end()).in), 4);
  EXPECT_EQ(place(ranges::move(par, in, two).in), 2);

  const std::vector<int> other{0, 3, 6};
  EXPECT_EQ(place(ranges::merge(par, in, other, three).in1), 2);
  EXPECT_THAT(three, ElementsAre(0, 1, 1));
  EXPECT_EQ(ranges::set_intersection(par, in, other, two).out, two.end());
  EXPECT_THAT(two, ElementsAre(3, 6));
  EXPECT_EQ(place(ranges::set_difference(par, in, other, three).in), 4);
  ranges::set_union(par, in.begin(), in.end(), other.begin(), other.end(), three.begin(), three.end(), {},
                    [](int i) { return i - 1; });
  EXPECT_THAT(three, ElementsAre(1, 1, 2));
}

TEST_F(Ranges, SearchesExtremesAndCountedForms) {
  const std::vector<int> in{4, 1, 2, 7, 7, 1, 2}, pattern{1, 2};
  EXPECT_EQ(ranges::search(par, in, pattern).end() - in.begin(), 3);
  EXPECT_EQ(ranges::find_end(par, in, pattern).begin() - in.begin(), 5);
  EXPECT_EQ(ranges::search_n(par, in, 2, 7).end() - in.begin(), 5);
  EXPECT_TRUE(ranges::search_n(par, in, 3, 7).empty());
  EXPECT_EQ(ranges::is_heap_until(par, in) - in.begin(), 3);
  expect_parallel([&] { EXPECT_EQ(ranges::max(par, rows, {}, &Row::place).place, count - 1); });
  EXPECT_EQ(ranges::minmax(par, in).min, ranges::min({3, 1, 2}));
  expect_parallel([&] { EXPECT_EQ(ranges::fill_n(par, out.begin(), count - 1, 5), out.end() - 1); });
  EXPECT_EQ(ranges::for_each_n(par, out.begin(), 2, [](int& x) { ++x; }), out.begin() + 2);
  EXPECT_EQ(ranges::rotate(par, out, out.begin() + 1).begin(), out.end() - 1);
  EXPECT_TRUE(out[0] == 6 && out[1] == 5 && out.back() == 6);
  EXPECT_EQ(ranges::uninitialized_copy(par, pattern, out).out, out.begin() + 2);
  EXPECT_EQ(ranges::swap_ranges(par, out, prices).in1, out.end());
  EXPECT_EQ(prices[1], 2);
}
#endif

}  // namespace
}  // namespace lambdajit::test
