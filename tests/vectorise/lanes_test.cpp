// Real lambdas through the lane vectoriser: the sequential result, and the reason that says how.
#include <gmock/gmock.h>
#include <pthread.h>

#include <atomic>
#include <cmath>
#include <complex>
#include <cstring>
#include <ctime>
#include <execution>
#include <lambdajit/lambdajit.hpp>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using std::execution::par;
using testing::HasSubstr;
using testing::Not;

const auto in_lanes = HasSubstr("; one element per SIMD lane");
constexpr std::size_t odd_size = 4099;

int escape_time(float c, int limit) {
  float x = 0;
  float y = 0;
  int k = 0;
  for (; k < limit && x * x + y * y < 4; ++k) {
    const float next = x * x - y * y + c;
    y = 2 * x * y + 0.3F;
    x = next;
  }
  return k;
}

// A policy allows fused multiply-add, which would change an escape time.
int collatz_steps(float c) {
  int steps = 0;
  for (auto x = unsigned(std::abs(c) * 1024) + 1; x != 1 && steps < 100; ++steps)
    x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  return steps;
}

class Lanes : public TracedTest {
 protected:
  std::string reason_of(const std::function<void()>& call, const options& given = jit_on_cpu()) {
    const Event event = observe(given, call).last_call();
    EXPECT_EQ(event.code, "jit") << event;
    return event.why;
  }

  // With no policy, so every bit must be the program's own. Gives the reason for the largest call.
  template <class T, class Function>
  std::string same_bits(const std::vector<T>& in, Function function) {
    std::string reason;
    for (const std::size_t n : {in.size(), std::size_t{1}, std::size_t{17}, std::size_t{65}}) {
      std::vector<decltype(function(in[0]))> expected(in.size()), actual(in.size());
      std::transform(in.begin(), in.begin() + n, expected.begin(), function);
      const std::string given =
          reason_of([&] { lambdajit::transform(in.begin(), in.begin() + n, actual.begin(), function); });
      EXPECT_EQ(std::memcmp(actual.data(), expected.data(), in.size() * sizeof actual[0]), 0) << n;
      if (reason.empty()) reason = given;
    }
    return reason;
  }

  const std::vector<float> reals = seeded_values(odd_size, -2.0F, 1.0F);
  const std::vector<unsigned> integers = seeded_values(odd_size, 1U, 100'000U);
};

TEST_F(Lanes, ALoopThatTheDataEnds) {
  EXPECT_THAT(same_bits(reals, [limit = at_run_time(301)](float c) { return escape_time(c, limit); }),
              in_lanes);
}

TEST_F(Lanes, ASumOverStructsKeepsItsOrder) {
  struct Body {
    float x, y, mass;
  };
  std::vector<Body> bodies;
  for (std::size_t k = 0; k < 600; ++k) bodies.push_back({reals[k], reals[k + 600], reals[k + 1200]});
  const auto pull = [&](const Body& a) {
    float sum = 0;
    for (const Body& b : bodies) sum += b.mass / std::sqrt((a.x - b.x) * (a.x - b.x) + a.y * a.y + 0.01F);
    return sum;
  };
  EXPECT_THAT(same_bits(bodies, pull), in_lanes);
}

TEST_F(Lanes, ALoopThatSkipsItsOwnElement) {
  const auto distances = [&, n = at_run_time(200U)](unsigned seed) {
    const unsigned i = seed % n;
    float sum = 0;
    for (unsigned j = 0; j < n; ++j) {
      if (j != i) sum += reals[3UL * i + 1] / (reals[3UL * i] - reals[3UL * j]);
    }
    return sum;
  };
  EXPECT_THAT(same_bits(integers, distances), in_lanes);
}

TEST_F(Lanes, AVectorOfIndicesNeedNotCount) {
  std::vector<int> indices(4000);
  std::iota(indices.begin(), indices.end(), 3);
  std::reverse(indices.begin() + 1000, indices.begin() + 1200);
  std::swap(indices[2001], indices[3063]);
  const auto smooth = [&, width = at_run_time(97)](int i) {
    return reals[i - 1] + 2 * reals[i] + reals[i + 1] + reals[i / width] + reals[i % width];
  };
  EXPECT_THAT(same_bits(indices, smooth), in_lanes);
}

TEST_F(Lanes, NeighboursAtShuffledIndicesAreLoadedTogether) {
  const auto code_for = [&](const std::vector<int>& indices, const char* name, auto difference) {
    options dumping = jit_on_cpu();
    dumping.dump = folder() / name;
    dumping.schedule = "vectoriser=lanes";
    std::vector<float> expected(indices.size()), actual(indices.size());
    std::ranges::transform(indices, expected.begin(), difference);
    EXPECT_THAT(
        reason_of([&] { lambdajit::transform(indices.begin(), indices.end(), actual.begin(), difference); },
                  dumping),
        in_lanes);
    EXPECT_EQ(actual, expected);
    std::string code;
    for (const std::string& file : files_in(*dumping.dump))
      code += file.ends_with(".ll") ? read_file(file) : "";
    return code;
  };
  std::vector<int> counting(4000);
  std::iota(counting.begin(), counting.end(), 0);
  const auto in_pairs = HasSubstr("load <2 x float>");
  EXPECT_THAT(
      code_for(seeded_values(4000, 0, 4000), "shuffled", [&](int i) { return reals[i + 1] - reals[i]; }),
      in_pairs);
  EXPECT_THAT(code_for(counting, "counting", [&](int i) { return reals[i + 1] + reals[i]; }), Not(in_pairs));
}

TEST_F(Lanes, EachLaneWalksAlongItsOwnRow) {
  const auto dot = [&, length = at_run_time(203UL)](unsigned seed) {
    const float* row = &reals[seed % 3000];
    float sum = 0;
    for (std::size_t k = 0; k < length; ++k) sum += row[k] * reals[k];
    return sum;
  };
  EXPECT_THAT(same_bits(integers, dot), in_lanes);
}

TEST_F(Lanes, ARandomNumberGeneratorAndAWideRemainder) {
  const auto draw = [count = at_run_time(300), modulus = at_run_time(998'244'353L)](long state) {
    for (int k = 0; k < count; ++k) state = (state * -state + k) % modulus;
    return state;
  };
  EXPECT_THAT(same_bits(integers, draw), in_lanes);
}

// Every pair of the numbers at which a formula could go wrong, and of some plain ones.
template <class T>
std::vector<std::pair<T, T>> awkward_pairs() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> numbers{0,
                         1,
                         7,
                         T(0.1),
                         T(0.5),
                         T(2.5),
                         std::nextafter(T(0.5), T(0)),
                         std::nextafter(T(7), T(0)),
                         Limits::denorm_min(),
                         Limits::min(),
                         Limits::max(),
                         Limits::infinity(),
                         Limits::quiet_NaN()};
  for (const T scale : seeded_values(60, T(-1), T(1)))
    numbers.push_back(std::exp2(scale * scale * scale * Limits::max_exponent));
  std::vector<std::pair<T, T>> pairs;
  for (const T a : numbers) {
    for (const T b : numbers) pairs.insert(pairs.end(), {{a, b}, {-a, b}, {a * 3, -b}});
  }
  return pairs;
}

class Formulas : public Lanes {
 protected:
  template <class T>
  void expect_within(int ulps, auto function) {
    const std::vector<std::pair<T, T>> in = awkward_pairs<T>();
    std::vector<T> out(in.size());
    options given = jit_on_cpu();
    given.math = ulps == 0 ? math_mode::exact : math_mode::relaxed;
    reason_of(
        [&] {
          lambdajit::transform(in.begin(), in.end(), out.begin(),
                               [=](auto p) { return T(function(p.first, p.second)); });
        },
        given);
    for (std::size_t k = 0; k < in.size(); ++k) {
      const T expected = T(function(in[k].first, in[k].second));
      T nearer = out[k];
      for (int step = 0; step < ulps; ++step) nearer = std::nextafter(nearer, expected);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(out[k])
                                       : nearer == expected && std::signbit(out[k]) == std::signbit(expected))
          << in[k].first << ", " << in[k].second << " gave " << out[k] << ", not " << expected;
    }
  }
};

TEST_F(Formulas, RemaindersAndRoundingKeepEveryBit) {
  expect_within<float>(0, [](float a, float b) { return std::fmod(a, b); });
  expect_within<double>(0, [](double a, double b) { return std::fmod(a, b); });
  expect_within<double>(0, [](double a, double b) { return std::lround(a) ^ std::lrint(float(b)); });
}

TEST_F(Formulas, HypotenusesAndSmallPowersAreWithinFourUlps) {
  expect_within<float>(4, [](float a, float b) { return std::abs(std::complex(a, b)); });
  expect_within<double>(4, [](double a, double b) { return std::hypot(a, b); });
  expect_within<float>(4, [](float a, float) { return std::pow(a, -1.5F); });
  expect_within<float>(4, [](float a, float) { return std::pow(a, -2.0F); });
  expect_within<double>(4, [](double a, double) { return std::pow(a, 1.5); });
  expect_within<double>(4, [](double a, double) { return std::pow(a, 4); });
}

TEST_F(Lanes, NestedLoopsWithASwitchAndADivision) {
  const auto walk = [](unsigned seed) {
    unsigned state = seed;
    for (unsigned round = 0; round < 20 + seed % 7; ++round) {
      unsigned a = state | 1;
      for (unsigned b = seed % 97; b != 0;) a = std::exchange(b, a % b);
      switch (state % 8) {
        case 0: state = state / 2 + a; break;
        case 3: state ^= round << 9; [[fallthrough]];
        case 5: state = state * 3 + 1; break;
        default: state += a * 77;
      }
    }
    return state;
  };
  EXPECT_THAT(same_bits(integers, walk), in_lanes);
}

TEST_F(Lanes, EachLaneHasItsOwnArray) {
  const auto table = [rounds = at_run_time(200)](float x) {
    float row[24] = {};
    for (int k = 0; k < rounds; ++k) row[k * 7 % 24] = row[k * 5 % 24] * 0.5F + x;
    return row[int(x * x * 5)];
  };
  EXPECT_THAT(same_bits(reals, table), in_lanes);
}

TEST_F(Lanes, ComplexNumbers) {
  const auto orbit = [limit = at_run_time(150)](float real) {
    std::complex<double> z;
    for (int k = 0; k < limit && std::norm(z) < 4; ++k) z = z * z + std::complex<double>(real, 0.2);
    return z;
  };
  EXPECT_THAT(same_bits(reals, orbit), in_lanes);
}

TEST_F(Lanes, WithNoPolicyAMathsCallIsTheProgramsOwn) {
  const auto function = [limit = at_run_time(301)](float c) {
    return std::sin(c * float(escape_time(c, limit)));
  };
  EXPECT_THAT(same_bits(reals, function), in_lanes);
}

TEST_F(Lanes, RelaxedMathsAllowsVectorFunctionsAndAPolicyDoesNot) {
  const auto function = [](float x) { return x < 0 ? std::erfc(x) : std::exp(x); };
  std::vector<float> out(reals.size());
  const auto call = [&] { lambdajit::transform(par, reals.begin(), reals.end(), out.begin(), function); };
  options relaxed = jit_on_cpu();
  relaxed.math = math_mode::relaxed;
  EXPECT_THAT(reason_of(call, relaxed), testing::AllOf(in_lanes, HasSubstr("with vector maths")));
  for (std::size_t k = 0; k < out.size(); ++k) ASSERT_FLOAT_EQ(out[k], function(reals[k]));

  EXPECT_THAT(reason_of(call), testing::AllOf(Not(HasSubstr("with vector maths")), HasSubstr("-fveclib")));
  for (std::size_t k = 0; k < out.size(); ++k) ASSERT_EQ(out[k], function(reals[k]));
}

TEST_F(Lanes, Reductions) {
  const auto steps = [](float c) { return long{collatz_steps(c)}; };
  for (const std::size_t n : {odd_size, std::size_t{5}, std::size_t{130}}) {
    const auto end = reals.begin() + std::ptrdiff_t(n);
    const long expected = std::transform_reduce(reals.begin(), end, 7L, std::plus(), steps);
    long sum = 0;
    EXPECT_THAT(reason_of([&] {
                  sum = lambdajit::transform_reduce(par, reals.begin(), end, 7L, std::plus(), steps);
                }),
                in_lanes);
    EXPECT_EQ(sum, expected);
    sum = 7;
    EXPECT_THAT(
        reason_of([&] { lambdajit::for_each(reals.begin(), end, [&](float c) { sum += steps(c); }); }),
        in_lanes);
    EXPECT_EQ(sum, expected);
  }
}

TEST_F(Lanes, AnOperatorThatDoesNotCommuteGetsItsElementsInOrder) {
  struct Best {
    int steps;
    float c;
  };
  const auto rate = [](float c) { return Best{collatz_steps(c), c}; };
  const auto first_best = [](Best a, Best b) { return b.steps > a.steps ? b : a; };
  Best expected{};
  for (const float c : reals) expected = first_best(expected, rate(c));
  Best best{};
  EXPECT_THAT(reason_of([&] {
                best = lambdajit::transform_reduce(par, reals.begin(), reals.end(), Best{}, first_best, rate);
              }),
              in_lanes);
  EXPECT_EQ(best.c, expected.c);
}

TEST_F(Lanes, AStraightStepIsLeftToLlvm) {
  EXPECT_THAT(same_bits(reals, [](float x) { return 2 * x + 1; }), Not(HasSubstr("SIMD lane")));
}

TEST_F(Lanes, MemoryThatAThreadPicksForItselfKeepsElementsApart) {
  std::vector<long> sums(4093);
  const auto add = [to = sums.data()](float c) { to[pthread_self() % 4093] += collatz_steps(c); };
  options given = jit_on_cpu();
  given.threads = 1;
  given.schedule = "vectoriser=lanes";
  EXPECT_THAT(reason_of([&] { lambdajit::for_each(par, reals.begin(), reals.end(), add); }, given),
              HasSubstr("its thread's memory"));
  EXPECT_EQ(sums[pthread_self() % 4093],
            std::transform_reduce(reals.begin(), reals.end(), 0L, std::plus(), collatz_steps));
}

TEST_F(Lanes, OneOutsideCallThatGivesARealNumberDoesNot) {
  const auto function = [](float c) {
    return float(collatz_steps(c)) + float(std::difftime(long(c * 100), 0));
  };
  std::vector<float> out(reals.size());
  options given = jit_on_cpu();
  given.schedule = "vectoriser=lanes";
  EXPECT_THAT(
      reason_of([&] { lambdajit::transform(par, reals.begin(), reals.end(), out.begin(), function); }, given),
      in_lanes);
  for (std::size_t k = 0; k < out.size(); ++k) ASSERT_EQ(out[k], function(reals[k]));
}

TEST_F(Lanes, ALockKeepsElementsApart) {
  std::atomic<bool> locked = false;
  long sum = 0;
  const auto add = [&](unsigned x) {
    while (locked.exchange(true)) {
    }
    sum += x;
    locked = false;
  };
  EXPECT_THAT(reason_of([&] { lambdajit::for_each(par, integers.begin(), integers.end(), add); }),
              HasSubstr("not one element per SIMD lane, as an atomic or an outside call"));
  EXPECT_EQ(sum, std::accumulate(integers.begin(), integers.end(), 0L));
}

TEST_F(Lanes, RowsOfAnyLengthsThatAreComparedWithManyOthers) {
  const auto nearest = [&, others = at_run_time(5UL)](unsigned seed) {
    const float* row = &reals[seed % 3000];
    float least = 1e30F;
    for (std::size_t other = 0; other < others; ++other) {
      float sum = 0;
      for (std::size_t k = 0; k < seed % 41; ++k) sum += std::abs(row[k] - reals[41 * other + k]);
      least = std::min(least, sum);
    }
    return least;
  };
  const scope pinned({.schedule = "vectoriser=lanes"});
  EXPECT_THAT(same_bits(integers, nearest), in_lanes);
}

TEST_F(Lanes, TheExtremesOfARowKeepTheirNaNsAndZeros) {
  const float special[] = {NAN, 0.0F, -0.0F, -1, -INFINITY, 0.0F, -0.0F, -3};
  std::vector<float> rows;
  for (const int pick : seeded_values(odd_size + 100, 0, 7)) rows.push_back(special[pick]);
  for (std::size_t k = 0; k < rows.size(); k += 150) rows[k] = float(k);
  const scope pinned({.schedule = "vectoriser=loop"});
  same_bits(integers, [from = rows.data()](unsigned i) {
    const float* row = from + i % odd_size;
    float least = -row[0];
    for (unsigned k = 1; k < i % 97; ++k) least = std::min(least, -row[k]);
    return std::array{least, *std::max_element(row, row + 1 + i % 89)};
  });
}

TEST_F(Lanes, TheGreatestOfARowIsNotReadAgain) {
  std::vector<float> rows = seeded_values(odd_size + 40, -2.0F, 2.0F, 3);
  rows[7] = rows[300] = NAN, rows[20] = -0.0F;
  for (const int length : {1, 2, 37}) {
    same_bits(integers, [from = rows.data(), length](unsigned i) {
      return *std::max_element(from + i % odd_size, from + i % odd_size + length);
    });
  }
}

}  // namespace
}  // namespace lambdajit::test
