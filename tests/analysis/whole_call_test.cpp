// With no policy, a scan, select, search or sort is parallel only if nothing could tell it from the
// library's.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <execution>
#include <numeric>

#include "lambdajit/algorithms/extremes.hpp"
#include "lambdajit/algorithms/filter.hpp"
#include "lambdajit/algorithms/find.hpp"
#include "lambdajit/algorithms/merge.hpp"
#include "lambdajit/algorithms/partition.hpp"
#include "lambdajit/algorithms/scan.hpp"
#include "lambdajit/algorithms/sort.hpp"
#include "tests/analysis/proof_test.hpp"

// Both runs of an algorithm that gives no place, or of one whose place counts.
#define RUNS(name, ...)                                                              \
  Runs {                                                                             \
    [&](int) { std::name(__VA_ARGS__); }, [&](int) { lambdajit::name(__VA_ARGS__); } \
  }
#define FINDS(name, ...)                                                                         \
  Runs {                                                                                         \
    [&](int) { note(std::name(__VA_ARGS__)); }, [&](int) { note(lambdajit::name(__VA_ARGS__)); } \
  }

namespace lambdajit::test {
namespace {

class WholeCalls : public ProofTest {
 protected:
  void parallel(const Runs& runs) { check(nullptr, n, runs); }
  void refused(const char* reason, const Runs& runs) { check(reason, n, runs); }
  void note(const int* place) { wide_cell = reinterpret_cast<std::intptr_t>(place); }

  int* first = in.data();
  int* last = first + n;
};

TEST_F(WholeCalls, AScanNeedsAnAssociativeOperator) {
  parallel(RUNS(partial_sum, first, last, out.data(), std::plus<>{}));
  refused("not one associative operation", RUNS(partial_sum, first, last, out.data(), std::minus<>{}));
}

TEST_F(WholeCalls, AnOperatorOrComparatorBehindAPointerShowsItsForm) {
  const auto add = at_run_time(+[](int a, int b) { return a + b; });
  parallel(RUNS(partial_sum, first, last, out.data(), add));
  std::function<bool(int, int)> before = [](int a, int b) { return a > b; };
  parallel(RUNS(sort, first, last, std::ref(before)));
  before = [](int a, int b) { return a % 7 < b % 7; };
  refused("not seen to be a strict weak order", RUNS(sort, first, last, std::ref(before)));
}

TEST_F(WholeCalls, AComparatorThatGoesFieldByFieldHasAKey) {
  using Row = std::pair<float, short>;
  std::vector<Row> rows;
  for (int k = 0; k < n; ++k)
    rows.emplace_back(std::trunc(float(in[k]) / 200) * (k % 2 == 0 ? 0.5F : -0.5F), other[k] / 100);
  const auto sorts = [&](auto less, bool has_key) {
    std::vector<Row> expected = rows;
    std::vector<Row> got = rows;
    std::stable_sort(expected.begin(), expected.end(), less);
    const Event call =
        observe(jit_on_cpu(), [&] { lambdajit::stable_sort(got.begin(), got.end(), less); }).last_call();
    const auto is_same = [](Row a, Row b) {
      return std::bit_cast<int>(a.first) == std::bit_cast<int>(b.first) && a.second == b.second;
    };
    EXPECT_TRUE(std::ranges::equal(got, expected, is_same)) << call;
    EXPECT_EQ(call.device + " " + call.code, has_key ? "cpu jit" : "serial aot") << call;
  };
  const auto by_second = [](const Row& a, const Row& b) {
    return a.second != b.second ? a.second > b.second : a.first < b.first;
  };
  sorts(std::less<>(), true);
  sorts(by_second, true);
  sorts([](const Row& a, const Row& b) { return a.first < b.first && a.second < b.second; }, false);
  sorts([](const Row& a,
           const Row& b) { return a.first == b.first ? a.second + 1 < b.second : a.first < b.first; },
        false);
  rows[n / 2].first = NAN;
  sorts(by_second, false);
}

TEST_F(WholeCalls, AVouchedMaximumOfFloatsIsScannedInVectors) {
  std::vector<float> values(n), expected(n), got(n);
  for (int k = 0; k < n; ++k) values[k] = float(in[k] + 6 * k);
  const auto larger = [](float a, float b) { return std::max(a, b); };
  std::partial_sum(values.begin(), values.end(), expected.begin(), larger);
  const TemporaryFolder dump;
  options given = jit_on_cpu();
  given.dump = dump.path();
  given.threads = 1;
  observe(given, [&] {
    lambdajit::inclusive_scan(std::execution::par, values.begin(), values.end(), got.begin(), larger);
  });
  EXPECT_EQ(got, expected);
  EXPECT_TRUE(std::ranges::any_of(files_in(dump.path()), [](const std::string& file) {
    return file.ends_with(".ll") &&
           testing::Value(read_file(file), testing::ContainsRegex("shufflevector <[0-9]+ x float>"));
  }));
}

TEST_F(WholeCalls, EachOperatorIsScannedInVectors) {
  const auto scans_with = [&](auto op) {
    for (const int offset : {0, 1, 7}) parallel(RUNS(partial_sum, first, last, out.data() + offset, op));
  };
  for (int k = 0; k < n; ++k) in[k] = (in[k] % 8 - k) | 1;
  scans_with([](int a, int b) { return std::min(a, b); });
  scans_with([](unsigned a, unsigned b) { return std::max(a, b); });
  scans_with(std::multiplies<unsigned>{});
  scans_with(std::bit_and<>{});
}

TEST_F(WholeCalls, AScanMayWriteInPlaceButNotAhead) {
  parallel(RUNS(partial_sum, first, last, first, std::plus<>{}));
  in.assign(in.size(), 0);
  refused("element i writes what element i+1 reads",
          RUNS(partial_sum, first, last, first + 1, std::plus<>{}));
}

TEST_F(WholeCalls, ACallableMayReadButNotWrite) {
  const auto reads = [&](int value) { return value > cell; };
  const auto marks = [&](int& value) { return ++value > 5; };
  const auto counts = [&](int value) { return ++cell, value > 5; };
  parallel(FINDS(copy_if, first, last, out.data(), reads));
  refused("every element updates `cell`", FINDS(copy_if, first, last, out.data(), counts));
  refused("the callable writes", FINDS(copy_if, first, last, out.data(), marks));
}

TEST_F(WholeCalls, TheOutputsOfAPartitionMayNotMeet) {
  const auto is_odd = [](int value) { return value % 2 != 0; };
  for (const int gap : {n, n - 1, 0}) {
    const Runs runs = RUNS(partition_copy, first, last, out.data(), out.data() + gap, is_odd);
    gap == n ? parallel(runs) : refused("writes", runs);
  }
}

TEST_F(WholeCalls, ASearchMayNotTrapAfterItsMatch) {
  in.assign(in.size(), 0);
  in[0] = 7;
  const auto is_multiple = [](int value) { return value % 7 == 0; };
  const auto is_divisor = [](int value) { return 49 % value == 0; };
  parallel(FINDS(find_if, first, last, is_multiple));
  refused("could abort, trap in a division or never end", FINDS(find_if, first, last, is_divisor));
}

TEST_F(WholeCalls, ASearchReadsAheadOnlyWhereMemoryIsKnownToBe) {
  in.assign(in.size(), 1 << 30);
  in[0] = 3;
  const auto within_table = [&](int value) { return table[1] + 1 == value; };
  const auto anywhere = [values = table.data()](int value) { return values[value] == 5; };
  const auto beside = [&](const int& value) { return *(&value + 1) > 0; };
  parallel(FINDS(find_if, first, last, beside));
  parallel(FINDS(find_if, first, last, within_table));
  refused("after the first match could read", FINDS(find_if, first, last, anywhere));
}

TEST_F(WholeCalls, AComparatorMustOrderByOneKey) {
  const auto by_size = [](int a, int b) { return std::abs(a) < std::abs(b); };
  const auto lopsided = [](int a, int b) { return std::abs(a) < b; };
  parallel(FINDS(min_element, first, last, by_size));
  refused("not seen to be a strict weak order", FINDS(min_element, first, last, lopsided));
  refused("not seen to be a strict weak order", FINDS(min_element, first, last, std::less_equal<>{}));
}

TEST_F(WholeCalls, ASortsTiesMustBeAlikeOrKeptInOrder) {
  const auto by_tens = [](int a, int b) { return a / 10 < b / 10; };
  parallel(RUNS(sort, first, last, std::greater<>{}));
  parallel(RUNS(stable_sort, first, last, by_tens));
  refused("elements that tie", RUNS(sort, first, last, by_tens));
}

TEST_F(WholeCalls, AMergeMayNotHaveAFloatingKey) {
  std::sort(first, first + 300);
  std::sort(first + 300, last);
  const auto as_floats = [](int a, int b) { return std::sqrt(float(a)) < std::sqrt(float(b)); };
  parallel(RUNS(inplace_merge, first, first + 300, last, std::less<>{}));
  for (int& value : in) value += 1000;
  refused("not seen to be a strict weak order", RUNS(inplace_merge, first, first + 300, last, as_floats));
}

}  // namespace
}  // namespace lambdajit::test

#undef RUNS
#undef FINDS
