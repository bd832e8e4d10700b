// The algorithms by key and the iterators that go with them, beside plain loops.
#include <gmock/gmock.h>

#include <lambdajit/lambdajit.hpp>
#include <list>
#include <numeric>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

struct Way {
  lambdajit::device device;
  bool has_policy;
};

class ByKey : public TracedTest, public ::testing::WithParamInterface<Way> {
 protected:
  using Numbers = std::vector<long>;
  static constexpr auto& par = __pstl::execution::par;

  // Calls `code(algorithm)` for each size and length of runs. `algorithm(f, ...)` adds the policy, if any.
  template <class Code>
  void expect_parallel(Code code) {
    for (const int count : {0, 1, 2, GetParam().device == device::cuda ? 3001 : 40'009}) {
      for (const int runs : {1, 7, count / 2}) {
        keys = seeded_values(count, 0, runs);
        std::ranges::sort(keys);
        values = seeded_values<long>(count, -1000, 1000, 2);
        options given = jit_on_cpu();
        given.device = GetParam().device;
        const Event call =
            observe(given, [&] {
              code([](auto algorithm, auto&&... arguments) {
                return GetParam().has_policy ? algorithm(par, arguments...) : algorithm(arguments...);
              });
            }).last_call();
        if (count > 2)
          EXPECT_EQ(call.device + " " + call.code, given.device == device::cuda ? "cuda jit" : "cpu jit")
              << call;
      }
    }
  }

  bool starts_run(std::size_t i) const { return i == 0 || keys[i] != keys[i - 1]; }

  std::vector<int> keys;
  Numbers values;
};

TEST_P(ByKey, SortKeepsTheOrderOfEqualKeys) {
  expect_parallel([&](auto run) {
    std::vector<std::pair<long, int>> expected;
    std::vector<int> places(keys.size());
    std::iota(places.begin(), places.end(), 0);
    for (const int i : places) expected.emplace_back(-values[i], i);
    std::ranges::sort(expected);
    run(lambdajit::sort_by_key, values.begin(), values.end(), places.begin(), std::greater());
    for (std::size_t i = 0; i < places.size(); ++i) ASSERT_EQ(std::pair(-values[i], places[i]), expected[i]);
  });
}

TEST_P(ByKey, Reduce) {
  expect_parallel([&](auto run) {
    std::vector<int> expected_keys;
    Numbers expected;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (starts_run(i)) expected_keys.push_back(keys[i]), expected.push_back(0);
      expected.back() += values[i];
    }
    // Nothing may be written behind the last run.
    std::vector<int> got_keys(keys.size(), -5);
    Numbers got(keys.size(), -5);
    const auto ends = run(lambdajit::reduce_by_key, keys.begin(), keys.end(), values.begin(),
                          got_keys.begin(), got.begin());
    EXPECT_EQ(ends.first - got_keys.begin(), std::ssize(expected));
    EXPECT_EQ(ends.second - got.begin(), std::ssize(expected));
    expected_keys.resize(keys.size(), -5), expected.resize(keys.size(), -5);
    EXPECT_TRUE(got_keys == expected_keys && got == expected);
  });
}

TEST_P(ByKey, ScansAlsoInPlace) {
  expect_parallel([&](auto run) {
    Numbers inclusive = values, exclusive(values.size(), 10), got(values.size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!starts_run(i)) inclusive[i] += inclusive[i - 1], exclusive[i] += inclusive[i - 1];
    }
    run(lambdajit::inclusive_scan_by_key, keys.begin(), keys.end(), values.begin(), got.begin());
    EXPECT_TRUE(got == inclusive);
    got.assign(keys.begin(), keys.end());
    run(lambdajit::inclusive_scan_by_key, got.begin(), got.end(), values.begin(), got.begin());
    EXPECT_TRUE(got == inclusive);
    run(lambdajit::exclusive_scan_by_key, keys.begin(), keys.end(), values.begin(), values.begin(), 10L);
    EXPECT_TRUE(values == exclusive);
  });
}

TEST_P(ByKey, UniqueWithAPolicy) {
  expect_parallel([&](auto) {
    Numbers expected;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (starts_run(i)) expected.push_back(values[i]);
    }
    values.erase(lambdajit::unique_by_key(par, keys.begin(), keys.end(), values.begin()).second,
                 values.end());
    EXPECT_TRUE(values == expected);
  });
}

TEST_P(ByKey, GatherAndScatterOnWholeRanges) {
  expect_parallel([&](auto run) {
    std::vector<int> places(values.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::shuffle(places, std::minstd_rand(1));
    Numbers scattered(values.size()), back(values.size());
    run(lambdajit::scatter, values, places, scattered);
    for (std::size_t i = 0; i < places.size(); ++i) ASSERT_EQ(scattered[places[i]], values[i]);
    run(lambdajit::gather, places, scattered, back);
    EXPECT_TRUE(back == values);
  });
}

TEST_P(ByKey, TheProofSeesThroughTheIterators) {
  expect_parallel([&](auto run) {
    Numbers got(values.size());
    const long factor = at_run_time(3);
    const auto scaled =
        make_transform_iterator(values.begin(), [factor](long value) { return factor * value; });
    const auto all = make_zip_iterator(got.begin(), scaled, keys.begin());
    run(lambdajit::for_each_n, all, got.size(), [](auto element) {
      auto [out, value, key] = element;
      out = value + key;
    });
    for (std::size_t i = 0; i < got.size(); ++i) ASSERT_EQ(got[i], 3 * values[i] + keys[i]);
  });
}

INSTANTIATE_TEST_SUITE_P(
    Ways, ByKey, ::testing::Values(Way{device::cpu, true}, Way{device::cpu, false}, Way{device::cuda, true}),
    [](const auto& way) {
      return way.param.device == device::cuda ? "Gpu" : way.param.has_policy ? "Par" : "NoPolicy";
    });

TEST(ByKeyOnRanges, ARangeThatIsTooShortIsAnErrorBeforeAnythingIsWritten) {
  std::vector<int> keys{3, 1, 1, 2}, three{7, 8, 9}, four(4), two(2);
  EXPECT_THROW(lambdajit::sort_by_key(keys, three), error);
  EXPECT_THROW(lambdajit::inclusive_scan_by_key(keys, keys, three), error);
  EXPECT_THROW(lambdajit::reduce_by_key(keys, keys, four, two), error);
  EXPECT_THROW(lambdajit::gather(keys, three, four), error);
  EXPECT_THROW(lambdajit::scatter(keys, keys, three), error);
  EXPECT_THAT(keys, testing::ElementsAre(3, 1, 1, 2));
  EXPECT_THAT(three, testing::ElementsAre(7, 8, 9));
  EXPECT_THAT(four, testing::Each(0));
  lambdajit::reduce_by_key(keys, keys, four, three);
  EXPECT_THAT(three, testing::ElementsAre(3, 2, 2));
}

TEST(ByKeyOnRanges, StringsAndOperatorsThatDoNotCommute) {
  std::vector<std::string> keys{"b", "a", "B", "a"}, values{"1", "2", "3", "4"}, sums(2);
  const auto lower = [](const std::string& key) { return std::tolower(key[0]); };
  lambdajit::stable_sort_by_key(__pstl::execution::par, keys, values,
                                [&](auto& a, auto& b) { return lower(a) < lower(b); });
  std::vector<std::string> firsts(2);
  lambdajit::reduce_by_key(keys, values, firsts, sums,
                           [&](auto& a, auto& b) { return lower(a) == lower(b); });
  EXPECT_THAT(firsts, testing::ElementsAre("a", "b"));
  EXPECT_THAT(sums, testing::ElementsAre("24", "13"));
}

TEST(Iterators, WorkWithTheStandardAlgorithms) {
  std::vector<int> keys{3, 1, 2}, order{2, 0};
  std::vector<std::string> names{"c", "a", "b"};
  const auto pairs = make_zip_iterator(std::tuple(keys.begin(), names.begin()));
  static_assert(std::sortable<std::decay_t<decltype(pairs)>>);
  std::sort(pairs, pairs + 3);
  EXPECT_THAT(names, testing::ElementsAre("a", "b", "c"));
  std::ranges::sort(pairs, pairs + 3, std::greater(), [](const auto& pair) { return std::get<0>(pair); });
  EXPECT_THAT(names, testing::ElementsAre("c", "b", "a"));
  std::ranges::reverse(pairs, pairs + 3);
  std::stable_sort(pairs, pairs + 3, std::greater());
  EXPECT_THAT(keys, testing::ElementsAre(3, 2, 1));

  const auto chosen = make_permutation_iterator(keys.begin(), order.begin());
  std::sort(chosen, chosen + 2, std::greater());
  EXPECT_THAT(keys, testing::ElementsAre(1, 2, 3));

  const std::list<int> linked{1, 2, 3};
  const auto plus_size = [&](int value) { return value + int(linked.size()); };
  static_assert(std::random_access_iterator<decltype(make_transform_iterator(keys.begin(), plus_size))>);
  EXPECT_EQ(std::accumulate(make_transform_iterator(linked.begin(), plus_size),
                            make_transform_iterator(linked.end(), plus_size), 0),
            15);
}

}  // namespace
}  // namespace lambdajit::test
