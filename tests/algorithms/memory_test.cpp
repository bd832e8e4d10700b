// How much extra memory the algorithms take, and what they do when there is none.
#include "tests/algorithms/allocations.hpp"
#include "tests/algorithms/like_library.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using std::execution::par;

class ExtraMemory : public TracedTest {
 protected:
  using Values = std::vector<int>;

  void in_each_kind_of_code(const std::function<void()>& test) {
    for (const jit_mode jit : {jit_mode::off, jit_mode::always}) {
      SCOPED_TRACE(jit == jit_mode::off ? "ahead of time" : "as JIT code");
      observe({.device = device::cpu, .jit = jit, .threads = 2}, test);
    }
  }

  void expect_between(std::size_t least, std::size_t most, const Values& input,
                      const std::function<void(Values&)>& call) {
    in_each_kind_of_code([&] {
      Values values = input;
      call(values);  // The first call of a process also loads the compiler.
      values = input;
      const std::size_t peak = peak_memory_of([&] { call(values); });
      EXPECT_GE(peak, least);
      EXPECT_LE(peak, most + (64 << 10));
    });
  }

  static Values sorted(Values values) {
    std::sort(values.begin(), values.end());
    return values;
  }
};

TEST_F(ExtraMemory, SortingTakesOneCopy) {
  const Values input = seeded_values(100'000, 0, 1000);
  const std::size_t copy = input.size() * sizeof(int);
  constexpr std::size_t counters = 128 << 10;
  expect_between(copy, copy + counters, input, [](Values& v) { lambdajit::sort(par, v.begin(), v.end()); });
  expect_between(copy, copy + counters, input,
                 [](Values& v) { lambdajit::stable_sort(par, v.begin(), v.end()); });
  expect_between(copy, copy, sorted(input),
                 [](Values& v) { lambdajit::inplace_merge(par, v.begin(), v.begin() + 7, v.end()); });
}

TEST_F(ExtraMemory, TheOthersTakeAFixedAmount) {
  constexpr std::size_t blocks = 1 << 20;
  const Values input = seeded_values(1 << 20, 0, 1000);
  const auto test = Integers().test;
  expect_between(0, 0, input, [](Values& v) { lambdajit::reverse(par, v.begin(), v.end()); });
  expect_between(0, 0, input, [](Values& v) { lambdajit::rotate(par, v.begin(), v.begin() + 7, v.end()); });
  expect_between(0, blocks, input,
                 [](Values& v) { lambdajit::inclusive_scan(par, v.begin(), v.end(), v.begin()); });
  expect_between(0, blocks, input, [&](Values& v) { lambdajit::remove_if(par, v.begin(), v.end(), test); });
  expect_between(0, 3 * blocks, input,
                 [&](Values& v) { lambdajit::partition(par, v.begin(), v.end(), test); });
}

TEST_F(ExtraMemory, WithNoneASortThrowsAndChangesNothing) {
  const Values input = seeded_values(9001, 0, 1000);
  in_each_kind_of_code([&] {
    Values v = input;
    EXPECT_TRUE(runs_out_of_memory(0, [&] { lambdajit::sort(par, v.begin(), v.end()); }));
    EXPECT_EQ(v, input);
  });
}

TEST_F(ExtraMemory, WithNoneAndNoPolicyASortSucceedsAsTheLibrarysDoes) {
  const Values input = seeded_values(9001, 0, 1000);
  in_each_kind_of_code([&] {
    Values v = input;
    EXPECT_FALSE(runs_out_of_memory(0, [&] { lambdajit::sort(v.begin(), v.end()); }));
    EXPECT_EQ(v, sorted(input));
  });
}

// Refuses each allocation of each algorithm in turn.
TEST_F(ExtraMemory, EveryAlgorithmKeepsItsValuesWhenItRunsOut) {
  Ranges<Integers> ranges(9001);
  const Values before = ranges.all;
  const auto inputs = ranges.out.first - ranges.all.begin();
  const Values values_before = sorted({before.begin(), before.begin() + inputs});
  const auto fails_safely = [&](const Overload<Ranges<Integers>>& overload, int granted) {
    ranges.all = before;
    if (!runs_out_of_memory(granted, [&] { overload.with_par(ranges); })) return false;
    EXPECT_TRUE(std::equal(ranges.all.begin(), ranges.out.first, before.begin()) ||
                sorted({ranges.all.begin(), ranges.out.first}) == values_before)
        << overload.name << " after " << granted << " allocations";
    return true;
  };
  in_each_kind_of_code([&] {
    int failures = 0;
    for (const auto& overload : every_overload<Ranges<Integers>>()) {
      for (int granted = 0; overload.with_par != nullptr && fails_safely(overload, granted); ++granted)
        ++failures;
    }
    EXPECT_GT(failures, 20);
  });
}

}  // namespace
}  // namespace lambdajit::test
