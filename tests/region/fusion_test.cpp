// What a region fuses, what it keeps in order, and when its calls take effect.
#include <malloc.h>

#include <cfenv>
#include <thread>

#include "tests/region/region_test.hpp"

namespace lambdajit::test {
namespace {

class Region : public TracedTest {
 protected:
  static constexpr int n = 5003;

  Events in_region(const std::function<void()>& body, const options& given = jit_on_cpu()) {
    return observe(given, [&] { region(body); });
  }
  static void add(const Values& x, const Values& y, Values& sum) {
    lambdajit::transform(x.begin(), x.end(), y.begin(), sum.begin(), std::plus());
  }
  static void set(Values& values, unsigned value) { lambdajit::fill(values.begin(), values.end(), value); }
  Values times(unsigned factor) const {
    Values products = in;
    for (unsigned& value : products) value *= factor;
    return products;
  }

  const Values in = seeded_values(n, 1U, 1000U);
  Values a = Values(n), b = Values(n);
};

TEST_F(Region, MapsFuseAcrossFunctionsAndStaticLibraries) {
  const Events events = in_region([&] {
    triple_in_archive(in, a);
    add(a, in, b);
  });
  EXPECT_EQ(a, times(3));
  EXPECT_EQ(b, times(4));
  EXPECT_THAT(reasons(events),
              ElementsAre(HasSubstr("fused as call 1 of 2"), HasSubstr("fused as call 2 of 2")));
  EXPECT_THAT(reasons(events), Each(HasSubstr("proven independent")));
  EXPECT_THAT(events.of("call")[0].site, HasSubstr("archive.cpp"));
  EXPECT_EQ(events.count("compile"), 1);
}

TEST_F(Region, ADiscardedIntermediateIsNeverStored) {
  const Events events = in_region([&] {
    triple_in_archive(in, a);
    add(a, a, b);
    discard(a);
  });
  EXPECT_EQ(b, times(6));
  EXPECT_THAT(a, Each(0U));
  EXPECT_THAT(reasons(events)[0], HasSubstr("its output is never stored"));
}

TEST_F(Region, WhatIsOnlyPartlyDiscardedOrIsWrittenAgainIsStored) {
  in_region([&] {
    triple_in_archive(in, a);
    add(a, a, b);
    discard(a.data(), a.data() + n - 1);
    discard(b);
    add(in, in, b);
  });
  EXPECT_EQ(a.back(), 3 * in.back());
  EXPECT_EQ(b, times(2));
}

TEST_F(Region, MapsFuseIntoAReductionWhoseValueTheRegionGives) {
  unsigned sum = 0;
  const Events events = observe(jit_on_cpu(), [&] {
    sum = region([&] {
      triple_in_archive(in, a);
      return lambdajit::reduce(a.begin(), a.end(), 0U);
    });
  });
  EXPECT_EQ(sum, 3 * std::reduce(in.begin(), in.end()));
  EXPECT_EQ(a, times(3));
  EXPECT_EQ(count_saying(events, "fused as call"), 2) << events;
}

TEST_F(Region, OutputsOfAPassAreStreamedEvenBesideASum) {
  options streaming = jit_on_cpu();
  streaming.schedule = "streaming=on";
  streaming.dump = folder() / "dump";
  unsigned sum = 0;
  in_region(
      [&] {
        triple_in_archive(in, a);
        sum = lambdajit::reduce(policy::par, a.begin(), a.end(), 0U);
      },
      streaming);
  EXPECT_EQ(a, times(3));
  EXPECT_EQ(sum, std::reduce(a.begin(), a.end()));
  std::string code;
  for (const std::string& file : files_in(*streaming.dump))
    code += file.ends_with(".s") ? read_file(file) : "";
  if (__builtin_cpu_supports("avx2")) EXPECT_THAT(code, HasSubstr("vmovnt"));
}

TEST_F(Region, MapsFuseIntoAScan) {
  const Events events = in_region([&] {
    triple_in_archive(in, a);
    lambdajit::inclusive_scan(a.begin(), a.end(), b.begin());
  });
  Values expected = times(3);
  EXPECT_EQ(a, expected);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  EXPECT_EQ(b, expected);
  EXPECT_EQ(count_saying(events, "fused as call"), 2) << events;
}

TEST_F(Region, MapsFuseIntoASelect) {
  const auto is_odd = [](unsigned value) { return value % 2 != 0; };
  const Events events = in_region([&] {
    triple_in_archive(in, a);
    b.erase(lambdajit::copy_if(a.begin(), a.end(), b.begin(), is_odd), b.end());
  });
  Values expected = times(3);
  EXPECT_EQ(a, expected);
  std::erase_if(expected, std::not_fn(is_odd));
  EXPECT_EQ(b, expected);
  EXPECT_EQ(count_saying(events, "fused as call"), 2) << events;
}

TEST_F(Region, ANeighbourAccessAndAnOverlapKeepTheirOrder) {
  const Events events = in_region([&] {
    triple_in_archive(in, a);
    lambdajit::transform(Count(0), Count(n), b.begin(),
                         [from = a.data()](int i) { return i > 0 ? from[i - 1] : 0; });
    lambdajit::fill(b.begin() + 1, b.end(), 0U);
    lambdajit::fill(b.begin(), b.end() - 1, 5U);
  });
  EXPECT_EQ(std::reduce(b.begin(), b.end()), 5U * (n - 1));
  EXPECT_THAT(
      reasons(events),
      ElementsAre(Not(HasSubstr("fused")), HasSubstr("reads, through `from`, what another element writes"),
                  HasSubstr("differ in length"), HasSubstr("what another element writes")));
}

TEST_F(Region, ALambdaThatMayThrowRunsAtOnceAfterTheEarlierCalls) {
  const Events events = in_region([&] {
    set(a, 4);
    const auto throwing = [&] {
      lambdajit::for_each(a.begin(), a.end(), [](unsigned& value) {
        if (value == 4) throw std::runtime_error("four");
      });
    };
    EXPECT_THROW(throwing(), std::runtime_error);
  });
  EXPECT_THAT(reasons(events).back(), HasSubstr("it ran at once, as an element"));
}

TEST_F(Region, CapturesAndHeadersCountWithTheirValuesAtTheCall) {
  a = in;
  const Events events = in_region([&] {
    for (unsigned step = 1; step <= 3; ++step) {
      lambdajit::for_each(Count(0), Count(n), [&](int i) { b[i] = a[i] * step; });
      a.swap(b);
    }
  });
  EXPECT_EQ(a, times(6));
  EXPECT_EQ(count_saying(events, "of 3 in one pass"), 3) << events;
}

TEST_F(Region, ASmallTableCountsWithItsValueAtTheCall) {
  a = in;
  Values table{1, 1};
  in_region([&] {
    for (const unsigned last : {1, 2, 4}) {
      table.back() = last;
      lambdajit::for_each(a.begin(), a.end(),
                          [&](unsigned& value) { value *= std::accumulate(table.begin(), table.end(), 0U); });
    }
  });
  EXPECT_EQ(a, times(2 * 3 * 5));
}

TEST_F(Region, ACallThatWritesAVariableOrReadsAPendingOneWaitsForIt) {
  in_region([&] {
    set(a, 2);
    lambdajit::for_each(b.begin(), b.end(), [first = a.data()](unsigned& value) { value = *first; });
    unsigned total = 0;
    lambdajit::for_each(b.begin(), b.end(), [&](unsigned value) { total += value; });
    EXPECT_EQ(total, 2U * n);
  });
}

TEST_F(Region, AFenceRunsOnlyIfItsRangeIsAwaited) {
  in_region([&] {
    set(a, 1);
    fence(b);
    EXPECT_EQ(a[0], 0U);
    fence(a.data() + 7, a.data() + 8);
    EXPECT_EQ(a[7], 1U);
    set(b, 2);
    fence();
    EXPECT_EQ(b[0], 2U);
  });
}

TEST_F(Region, CallsRunAtOnceUnderEagerInAnotherLibraryAndOnAnotherThread) {
  const Events events = in_region([&] {
    set(a, 1);
    increment_in_library(a);
    EXPECT_EQ(a[0], 2U);
    {
      const eager guard;
      set(a, 3);
      EXPECT_EQ(a[0], 3U);
    }
    set(a, 4);
    std::thread([&] { set(b, 5); }).join();
    EXPECT_EQ(b[0], 5U);
    EXPECT_EQ(a[0], 3U);
  });
  EXPECT_THAT(a, Each(4U));
  EXPECT_THAT(reasons(events)[1], HasSubstr("another library opened the region"));
}

TEST_F(Region, AnInnerRegionHasTakenEffectAtItsEndEvenIfItThrows) {
  in_region([&] {
    set(a, 1);
    const auto inner = [&] {
      add(a, a, b);
      throw std::runtime_error("stop");
    };
    EXPECT_THROW(region(inner), std::runtime_error);
    EXPECT_THAT(b, Each(2U));
    add(a, b, a);
    EXPECT_EQ(a[0], 1U);
  });
  EXPECT_THAT(a, Each(3U));
}

TEST_F(Region, ACallKeepsTheRoundingModeThatItWasMadeIn) {
  std::vector<float> up(n, 1), down(n, 1);
  const auto divide = [](std::vector<float>& values) {
    lambdajit::for_each(values.begin(), values.end(), [](float& value) { value /= 3; });
  };
  in_region([&] {
    std::fesetround(FE_UPWARD);
    divide(up);
    std::fesetround(FE_DOWNWARD);
    divide(down);
    std::fesetround(FE_TONEAREST);
  });
  EXPECT_GT(up.back(), down.back());
}

TEST_F(Region, ARepeatFindsItsCodeAgainOnOtherArrays) {
  for (const int made : {1, 0}) {
    Values first(n), second(n);
    const Events events = in_region([&] {
      set(first, 2);
      triple_in_archive(first, second);
      add(second, first, first);
    });
    EXPECT_THAT(first, Each(8U));
    EXPECT_EQ(events.count("fuse"), made);
    EXPECT_EQ(events.count("compile"), made);
  }
}

TEST_F(Region, AMillionCallsKeepBoundedMemory) {
  const scope guard({.device = device::serial, .jit = jit_mode::always, .cache_size = 0});
  Values counts(16);
  const Values ones(16, 1);
  std::size_t early = 0;
  region([&] {
    for (int call = 0; call < 1'000'000; ++call) {
      add(counts, ones, counts);
      if (call == 10'000) early = mallinfo2().uordblks;
    }
    EXPECT_LT(mallinfo2().uordblks, early + (1 << 20));
    add(counts, ones, counts);
    EXPECT_LE(counts[0], 1'000'000U);  // The calls do wait.
  });
  EXPECT_THAT(counts, Each(1'000'001U));
}

}  // namespace
}  // namespace lambdajit::test
