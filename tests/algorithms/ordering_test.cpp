// Sorts beyond a short key, beside the library.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <lambdajit/algorithms/sort.hpp>
#include <memory>
#include <numeric>
#include <ranges>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

class Ordering : public TracedTest {
 protected:
  static constexpr int count = 40'009;
  static constexpr auto& par = __pstl::execution::par;

  struct Entry {
    std::uint64_t user;
    double time;
    std::int64_t place;
    bool operator==(const Entry&) const = default;
  };
  struct Named {
    std::string name;
    int place;
    bool operator==(const Named&) const = default;
  };

  template <class T, class Less, class... Policy>
  Event expect_stable(std::vector<T> values, Less less, Policy... policy) {
    std::vector<T> expected = values;
    std::stable_sort(expected.begin(), expected.end(), less);
    const Event call = observe(jit_on_cpu(), [&] {
                         lambdajit::stable_sort(policy..., values.begin(), values.end(), less);
                       }).last_call();
    EXPECT_TRUE(values == expected) << call;
    return call;
  }

  static std::vector<Entry> entries(int users) {
    std::vector<Entry> made;
    const std::vector<int> times = seeded_values(count, -300, 300, 2);
    for (const int user : seeded_values(count, 0, users - 1))
      made.push_back({std::uint64_t(-user), times[made.size()] / 4.0, std::ssize(made)});
    return made;
  }

  // Of all lengths, with zero bytes, with the same start, and often equal.
  static std::vector<Named> names(const std::string& start) {
    std::vector<Named> made;
    const std::vector<int> letters = seeded_values(count + 40, -1, 1, 3);
    for (const int length : seeded_values(count, 0, 24)) {
      const auto from = letters.begin() + std::ssize(made);
      made.push_back({start + std::string(from, from + length), int(made.size())});
    }
    return made;
  }
};

TEST_F(Ordering, AKeyOfSeveralWords) {
  const auto less = [](const Entry& a, const Entry& b) {
    return a.user != b.user ? a.user < b.user : a.time > b.time;
  };
  for (const int users : {1, 3, 2000, 1'000'000})
    EXPECT_THAT(expect_stable(entries(users), less).why,
                testing::HasSubstr("JIT code for the comparator's key"));
}

TEST_F(Ordering, ANanInALaterWordLeavesTheSortToTheLibrary) {
  std::vector<Entry> values = entries(100);
  values[777].time = NAN;
  std::vector<Entry> expected = values;
  const auto less = [](const Entry& a, const Entry& b) {
    return a.user != b.user ? a.user < b.user : a.time < b.time;
  };
  std::stable_sort(expected.begin(), expected.end(), less);
  const Event call =
      observe(jit_on_cpu(), [&] { lambdajit::stable_sort(values.begin(), values.end(), less); }).last_call();
  EXPECT_TRUE(std::ranges::equal(values, expected, {}, &Entry::place, &Entry::place));
  EXPECT_THAT(call.why, testing::HasSubstr("found a NaN"));
}

TEST_F(Ordering, AKeyBehindAnIndexIsFetchedOnce) {
  const std::vector<Entry> table = entries(5);
  const auto less = [&](int a, int b) { return table[a].time < table[b].time; };
  EXPECT_THAT(expect_stable(seeded_values(count, 0, count - 1), less, par).why,
              testing::HasSubstr("computed once"));
}

TEST_F(Ordering, StringsGoByTheirBytesInEitherDirection) {
  for (const std::string& start : {std::string(), std::string(19, 'x'), std::string(300, 'x')}) {
    const auto up = [](const Named& a, const Named& b) { return a.name < b.name; };
    EXPECT_THAT(expect_stable(names(start), up, par).why, testing::HasSubstr("the strings' bytes"));
    expect_stable(names(start), [](const Named& a, const Named& b) { return a.name > b.name; }, par);
  }
}

TEST_F(Ordering, TheComparatorOverrulesTheBytes) {
  expect_stable(
      names(""),
      [](const Named& a, const Named& b) { return std::tie(a.name, b.place) < std::tie(b.name, a.place); },
      par);
  // These differ from the order of the bytes in few pairs, and in what ties.
  expect_stable(
      names(""),
      [](const Named& a, const Named& b) {
        const int order = a.name.compare(b.name);
        return (a.place == 5) != (b.place == 5) ? a.place == 5 : order < 0;
      },
      par);
  expect_stable(
      names(""),
      [](const Named& a, const Named& b) {
        const int order = a.name.compare(b.name);
        return order < 0 && (a.name[0] >= 0 || b.name[0] >= 0);
      },
      par);
}

TEST_F(Ordering, ElementsThatOwnMemoryAreSortedByTheirKey) {
  std::vector<std::unique_ptr<int>> owners;
  std::vector<int> expected = seeded_values(count, -9999, 9999);
  for (const int value : expected) owners.push_back(std::make_unique<int>(value));
  std::ranges::sort(expected);
  const Event call =
      observe(jit_on_cpu(), [&] {
        lambdajit::sort(par, owners.begin(), owners.end(), [](auto& a, auto& b) { return *a < *b; });
      }).last_call();
  EXPECT_TRUE(std::ranges::equal(owners, expected, {}, [](const auto& owner) { return *owner; }));
  EXPECT_THAT(call.why, testing::HasSubstr("computed once"));
}

TEST_F(Ordering, AComparatorWithNoKeySortsAnyPattern) {
  const auto less = [](unsigned x, unsigned y) {
    return x != y && (y >> (std::bit_width(x ^ y) - 1) & 1) != 0;
  };
  const std::vector<unsigned> random = seeded_values(count, 0U, ~0U);
  const std::function<unsigned(unsigned)> patterns[] = {
      [&](unsigned i) { return random[i]; }, [&](unsigned i) { return random[i] % 3; },
      [](unsigned i) { return i % 1000; }, [](unsigned i) { return std::min(i, count - i); },
      [](unsigned i) { return i ^ 1; }};
  for (const auto& pattern : patterns) {
    for (const int length : {5, 53, 600, count}) {
      std::vector<unsigned> values(length);
      std::ranges::transform(std::views::iota(0, length), values.begin(), pattern);
      std::vector<unsigned> expected = values;
      std::ranges::sort(expected);
      EXPECT_EQ(observe(jit_on_cpu(), [&] { lambdajit::sort(par, values, less); }).last_call().code, "jit");
      EXPECT_TRUE(values == expected) << length;
    }
  }
}

// After McIlroy: it settles each value only when it must, so that every pivot is bad.
TEST_F(Ordering, AnAdversaryGetsNoQuadraticTime) {
  constexpr int unsettled = count;
  std::vector<int> worth(count, unsettled), places(count);
  std::iota(places.begin(), places.end(), 0);
  long comparisons = 0;
  int settled = 0, candidate = 0;
  const auto less = [&](int x, int y) {
    ++comparisons;
    if (worth[x] == unsettled && worth[y] == unsettled) worth[x == candidate ? x : y] = settled++;
    if (worth[x] == unsettled || worth[y] == unsettled) candidate = worth[x] == unsettled ? x : y;
    return worth[x] < worth[y];
  };
  options alone = jit_on_cpu();
  alone.threads = 1;
  EXPECT_EQ(observe(alone, [&] { lambdajit::sort(par, places, less); }).last_call().code, "jit");
  EXPECT_TRUE(std::ranges::is_sorted(places, {}, [&](int x) { return worth[x]; }));
  EXPECT_LT(comparisons, 100L * count);
}

}  // namespace
}  // namespace lambdajit::test
