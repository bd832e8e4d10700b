// Scan, select, search, extremes and sort as JIT code. The same lambdas run on the CPU and on the GPU.
#include <cmath>
#include <set>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

class Skeletons : public GpuTest, public ::testing::WithParamInterface<device> {
 protected:
  // Expects every call to run as JIT code on the device, and gives the last one's reason.
  std::string run(const std::function<void()>& code) {
    const Events events = observe({.device = GetParam(), .jit = jit_mode::always, .threads = 3}, code);
    for (const Event& call : events.of("call")) {
      EXPECT_EQ(call.device + " " + call.code, GetParam() == device::cpu ? "cpu jit" : "cuda jit") << call;
    }
    return events.last_call().why;
  }

  // Around a vector, a warp, a tile and a block. The last is more tiles than one look-back takes in, and on a
  // real GPU more than run at once.
  static std::vector<int> sizes() {
    return {1, 2, 25, 33, 257, 993, 7936, 7937, 8193, is_real_gpu() ? 12'000'001 : 70'001};
  }
  static std::vector<int> sizes_to_sort() {
    return {1, 2, 25, 65, 4500, is_real_gpu() ? 600'001 : GetParam() == device::cpu ? 130'001 : 10'001};
  }
  static bool is_real_gpu() { return GetParam() == device::cuda && !is_simulated(); }
};

INSTANTIATE_TEST_SUITE_P(On, Skeletons, ::testing::Values(device::cpu, device::cuda),
                         [](const auto& info) { return info.param == device::cpu ? "Cpu" : "Gpu"; });

template <class Key>
struct Keyed {
  Key key;
  int id;
  bool operator==(const Keyed&) const = default;
};

template <class Key>
std::vector<Keyed<Key>> numbered(const std::vector<Key>& keys) {
  std::vector<Keyed<Key>> rows;
  rows.reserve(keys.size());
  for (const Key key : keys) rows.push_back({key, int(rows.size())});
  return rows;
}

// A stable sort that shares nothing with the ones under test.
template <class T, class Less>
std::vector<T> stably_sorted(const std::vector<T>& values, Less less) {
  const std::multiset<T, Less> ordered(values.begin(), values.end(), less);
  return {ordered.begin(), ordered.end()};
}

TEST_P(Skeletons, ScansInPlaceWithNoIdentity) {
  for (const int n : sizes()) {
    auto got = seeded_values<int>(n, -900'000, -5, n);
    auto small = seeded_values<std::uint8_t>(n, 0, 255, n);
    auto want = got;
    auto small_want = small;
    const auto larger = [](int a, int b) { return std::max(a, b); };
    std::inclusive_scan(want.begin(), want.end(), want.begin(), larger);
    std::exclusive_scan(small.begin(), small.end(), small_want.begin(), std::uint8_t{7});
    run([&] {
      lambdajit::inclusive_scan(par, got.begin(), got.end(), got.begin(), larger);
      lambdajit::exclusive_scan(par, small.begin(), small.end(), small.begin(), std::uint8_t{7});
    });
    EXPECT_EQ(got, want) << n;
    EXPECT_EQ(small, small_want) << n;
  }
}

TEST_P(Skeletons, ScansWithAnOperatorThatDoesNotCommute) {
  struct Affine {
    unsigned scale, shift, count;
    bool operator==(const Affine&) const = default;
  };
  const auto then = [](Affine a, Affine b) {
    return Affine{a.scale * b.scale, a.shift * b.scale + b.shift, a.count + b.count};
  };
  const auto map_of = [](int i) { return Affine{2U * i + 3, unsigned(i), 1}; };
  for (const int n : sizes()) {
    std::vector<Affine> got(n);
    std::vector<Affine> want(n);
    std::transform_inclusive_scan(Count(0), Count(n), want.begin(), then, map_of, Affine{5, 6, 7});
    run([&] {
      lambdajit::transform_inclusive_scan(par, Count(0), Count(n), got.begin(), then, map_of,
                                          Affine{5, 6, 7});
    });
    EXPECT_TRUE(got == want) << n;
  }
}

TEST_P(Skeletons, AnExactScanRepeats) {
  const auto in = seeded_values<float>(is_real_gpu() ? 12'000'001 : 300'001, -1, 1);
  const auto scanned = [&](int threads, jit_mode jit) {
    std::vector<float> out(in.size());
    observe({.device = GetParam(), .jit = jit, .threads = threads, .math = math_mode::exact},
            [&] { lambdajit::inclusive_scan(par, in.begin(), in.end(), out.begin()); });
    return out;
  };
  const std::vector<float> first = scanned(1, jit_mode::always);
  EXPECT_NEAR(first.back(), std::accumulate(in.begin(), in.end(), 0.0), is_real_gpu() ? 0.1 : 0.01);
  EXPECT_TRUE(first == scanned(4, jit_mode::always));
  EXPECT_TRUE(first == scanned(3, GetParam() == device::cpu ? jit_mode::off : jit_mode::always));
}

TEST_P(Skeletons, SelectsWriteOnlyWhatTheyKeep) {
  for (const int n : sizes()) {
    for (const int bound : {0, 40, 101}) {
      const auto in = seeded_values<short>(n, 0, 100, n);
      const auto is_low = [bound](short v) { return v < bound; };
      std::vector<short> got(2 * n + 2, -1);
      std::vector<short> want = got;
      const auto ends = std::partition_copy(in.begin(), in.end(), want.begin(), want.begin() + n + 1, is_low);
      run([&] {
        const auto [kept, rejected] =
            lambdajit::partition_copy(par, in.begin(), in.end(), got.begin(), got.begin() + n + 1, is_low);
        EXPECT_EQ(kept - got.begin(), ends.first - want.begin());
        EXPECT_EQ(rejected - got.begin(), ends.second - want.begin());
      });
      EXPECT_EQ(got, want) << n;
    }
  }
}

TEST_P(Skeletons, SelectsInPlace) {
  for (const int n : sizes()) {
    auto got = numbered(seeded_values<double>(n, 0, 1, n));
    auto want = got;
    const auto is_low = [](const Keyed<double>& row) { return row.key < 0.1; };
    const auto kept = std::remove_if(want.begin(), want.end(), is_low) - want.begin();
    run([&] { EXPECT_EQ(lambdajit::remove_if(par, got.begin(), got.end(), is_low) - got.begin(), kept); });
    EXPECT_TRUE(got == want) << n;
  }
}

template <int Words>
struct Wide {
  unsigned words[Words];
  bool operator==(const Wide&) const = default;
};

// Large values get small tiles and small blocks, and travel through a look-back in many words.
TEST_P(Skeletons, ValuesOfAnySize) {
  const auto check = [&]<int Words>(Wide<Words>, int n) {
    std::vector<Wide<Words>> rows;
    for (const unsigned key : seeded_values(n, 0U, 70'000U))
      std::iota(rows.emplace_back().words, rows.back().words + Words, key);
    const auto by_key = [](const Wide<Words>& a, const Wide<Words>& b) { return a.words[1] < b.words[1]; };
    const auto is_odd = [](const Wide<Words>& row) { return row.words[0] % 2 == 1; };
    const auto add_ends = [](Wide<Words> a, const Wide<Words>& b) {
      a.words[0] += b.words[0];
      a.words[Words - 1] += b.words[Words - 1];
      return a;
    };
    auto want = stably_sorted(rows, by_key);
    std::erase_if(want, is_odd);
    std::inclusive_scan(want.begin(), want.end(), want.begin(), add_ends);
    run([&] {
      lambdajit::stable_sort(par, rows.begin(), rows.end(), by_key);
      rows.resize(lambdajit::remove_if(par, rows.begin(), rows.end(), is_odd) - rows.begin());
      lambdajit::inclusive_scan(par, rows.begin(), rows.end(), rows.begin(), add_ends);
    });
    EXPECT_TRUE(rows == want) << Words;
  };
  check(Wide<3>{}, 6000);
  check(Wide<60>{}, 1500);
}

TEST_P(Skeletons, StepsWithLoopsOfTheirOwn) {
  const auto collatz = [](unsigned v) {
    unsigned steps = 0;
    for (; v > 1; ++steps) v = v % 2 == 0 ? v / 2 : 3 * v + 1;
    return steps;
  };
  const auto is_long = [=](unsigned v) { return collatz(v) > 6; };
  const auto in = seeded_values(9000, 1U, 24U);
  std::vector<unsigned> got(2 * in.size());
  std::vector<unsigned> want = got;
  std::transform_inclusive_scan(in.begin(), in.end(), want.begin(), std::plus(), collatz);
  std::copy_if(in.begin(), in.end(), want.begin() + 9000, is_long);
  run([&] {
    lambdajit::transform_inclusive_scan(par, in.begin(), in.end(), got.begin(), std::plus(), collatz);
    lambdajit::copy_if(par, in.begin(), in.end(), got.begin() + 9000, is_long);
  });
  EXPECT_EQ(got, want);
}

TEST_P(Skeletons, SearchFindsTheFirstMatch) {
  for (const int n : sizes()) {
    for (const int first : {0, n / 3, n - 1, n}) {
      std::vector<int> in(n);
      for (int i = first; i < n; i += 7) in[i] = 1;
      run([&] {
        EXPECT_EQ(lambdajit::find_if(par, in.begin(), in.end(), [](int v) { return v > 0; }) - in.begin(),
                  first);
      });
    }
  }
}

TEST_P(Skeletons, ExtremesChooseAmongEqualsAsTheStandardDoes) {
  const auto by_distance = [centre = at_run_time(2.0F)](int a, int b) {
    return std::abs(float(a) - centre) < std::abs(float(b) - centre);
  };
  const auto by_digits = [](int a, int b) { return std::pair(a % 3, a / 9) < std::pair(b % 3, b / 9); };
  for (const int n : sizes()) {
    const auto in = seeded_values<int>(n, -n / 9, n / 9, n);
    const auto first = in.begin();
    const auto last = in.end();
    EXPECT_THAT(run([&] {
                  EXPECT_EQ(lambdajit::max_element(par, first, last, by_distance),
                            std::max_element(first, last, by_distance));
                  EXPECT_EQ(lambdajit::minmax_element(par, first, last, by_distance),
                            std::minmax_element(first, last, by_distance));
                }),
                HasSubstr("comparator's key"));
    EXPECT_THAT(run([&] {
                  EXPECT_EQ(lambdajit::minmax_element(par, first, last, by_digits),
                            std::minmax_element(first, last, by_digits));
                }),
                Not(HasSubstr("comparator's key")));
  }
}

TEST_P(Skeletons, SortsByAFloatingKeyDownwardsWithBothZeros) {
  const auto downwards = [](const Keyed<float>& a, const Keyed<float>& b) { return a.key > b.key; };
  for (const int n : sizes_to_sort()) {
    auto keys = seeded_values<float>(n, -3, 3, n);
    for (int i = 0; i < n; i += 3) keys[i] = std::array{0.0F, -0.0F, INFINITY, -INFINITY, 1e-42F}[i % 5];
    auto rows = numbered(keys);
    const auto want = stably_sorted(rows, downwards);
    EXPECT_THAT(run([&] { lambdajit::stable_sort(par, rows.begin(), rows.end(), downwards); }),
                HasSubstr("comparator's key"));
    EXPECT_TRUE(rows == want) << n;
  }
}

TEST_P(Skeletons, SortsByASignedKeyHoweverItIsSpread) {
  const auto upwards = [](const Keyed<long>& a, const Keyed<long>& b) { return b.key > a.key; };
  for (const int n : sizes_to_sort()) {
    for (const long spread : {0L, 300L, 1L << 61}) {
      auto keys = seeded_values<long>(n, -spread, spread, n);
      for (int i = 0; i < n; i += 2) keys[i] %= 1000;
      if (spread != 0) keys[n / 2] = std::numeric_limits<long>::min();
      auto rows = numbered(keys);
      const auto want = stably_sorted(rows, upwards);
      EXPECT_THAT(run([&] { lambdajit::stable_sort(par, rows.begin(), rows.end(), upwards); }),
                  HasSubstr("comparator's key"));
      EXPECT_TRUE(rows == want) << n << " " << spread;
    }
  }
}

TEST_P(Skeletons, SortsIndicesByATableAndBackwards) {
  for (const int n : sizes_to_sort()) {
    const auto table = seeded_values<std::uint8_t>(n, 0, 255, n);
    const auto by_table = [&](int a, int b) { return table[a] < table[b]; };
    std::vector<int> got(n);
    std::iota(got.begin(), got.end(), 0);
    std::vector<int> reversed(got.rbegin(), got.rend());
    const auto want = stably_sorted(got, by_table);
    run([&] {
      lambdajit::stable_sort(par, got.begin(), got.end(), by_table);
      lambdajit::stable_sort(par, reversed.rbegin(), reversed.rend(), by_table);
    });
    EXPECT_EQ(got, want) << n;
    EXPECT_TRUE(std::equal(want.begin(), want.end(), reversed.rbegin())) << n;
  }
}

TEST_P(Skeletons, SortsAndMergesWithAnyOtherComparator) {
  const auto by_digits = [](const Keyed<int>& a, const Keyed<int>& b) {
    return std::pair(a.key % 7, a.key / 50) < std::pair(b.key % 7, b.key / 50);
  };
  for (const int n : sizes_to_sort()) {
    auto rows = numbered(seeded_values<int>(n, 0, 999, n));
    const auto want = stably_sorted(rows, by_digits);
    const auto middle = rows.begin() + n / 3;
    EXPECT_THAT(run([&] {
                  if (n >= 3) lambdajit::stable_sort(par, rows.begin(), middle, by_digits);
                  lambdajit::stable_sort(par, middle, rows.end(), by_digits);
                  if (n >= 3) lambdajit::inplace_merge(par, rows.begin(), middle, rows.end(), by_digits);
                }),
                Not(HasSubstr("comparator's key")));
    EXPECT_TRUE(rows == want) << n;
  }
}

TEST_P(Skeletons, WithNoPolicyANanKeepsTheStandardAlgorithm) {
  auto values = seeded_values<double>(5000, -1, 1);
  run([&] {
    EXPECT_EQ(lambdajit::min_element(values.begin(), values.end()),
              std::min_element(values.begin(), values.end()));
  });
  for (const std::size_t place : {0, 2500}) {
    const double old = std::exchange(values[place], place == 0 ? NAN : -NAN);
    const Event call = observe({.device = GetParam(), .jit = jit_mode::always}, [&] {
                         EXPECT_EQ(lambdajit::min_element(values.begin(), values.end()),
                                   std::min_element(values.begin(), values.end()));
                       }).last_call();
    EXPECT_EQ(call.device, "serial");
    EXPECT_THAT(call.why, HasSubstr("NaN"));
    values[place] = old;
  }
}

}  // namespace
}  // namespace lambdajit::test
