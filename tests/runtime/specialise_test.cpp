// What becomes a constant, and the guards that keep a version from a call that it does not fit.
#include <bit>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

using Specialise = RuntimeTest;

int global_divisor = 1;

TEST_F(Specialise, EachOfAFewValuesGetsItsOwnCodeOnce) {
  int divisor = 0;
  const auto divide = [&](int x) { return x / divisor; };
  for (const int compilations : {1, 0}) {
    for (const int value : {3, -7}) {
      divisor = value;
      const Events events = transform(jit_on_cpu(), divide);
      EXPECT_EQ(events.count("compile"), compilations);
      EXPECT_THAT(events.last_call().reason, HasSubstr("specialised on `divisor`"));
    }
  }
}

TEST_F(Specialise, AValueThatKeepsChangingBecomesAParameter) {
  int compilations = 0;
  Event last;
  for (int divisor = 1; divisor <= 40; ++divisor) {
    const Events events = transform(jit_on_cpu(), [divisor](int x) { return x % divisor; });
    compilations += events.count("compile");
    last = events.last_call();
    EXPECT_EQ(how(last), "cpu jit");
  }
  EXPECT_LE(compilations, 6);
  EXPECT_THAT(last.reason, Not(HasSubstr("`divisor`")));
}

TEST_F(Specialise, AStableValueStaysConstantBesideOneThatChanges) {
  Event last;
  for (int shift = 0; shift < 10; ++shift) {
    last = transform(jit_on_cpu(), [shift, divisor = at_run_time(9)](int x) {
             return x / divisor + shift;
           }).last_call();
  }
  EXPECT_THAT(last.reason, AllOf(HasSubstr("`divisor`"), Not(HasSubstr("`shift`"))));
}

TEST_F(Specialise, AStepReadsWhatItHasJustStoredThroughAnotherPointer) {
  std::vector<int> pairs(2 * n, 1);
  out.resize(n);
  const Events events = observe(jit_on_cpu(), [&] {
    const CountingIterator<long> first(0);
    lambdajit::transform(first, first + n, out.begin(),
                         [from = pairs.data(), to = at_run_time(pairs.data())](long i) {
                           to[2 * i + 1] = from[2 * i] + 5;
                           return from[2 * i + 1];
                         });
  });
  EXPECT_EQ(how(events.last_call()), "cpu jit");
  EXPECT_EQ(out, std::vector(n, 6));
}

TEST_F(Specialise, AGlobalIsGuarded) {
  for (const int value : {5, 6, 5}) {
    global_divisor = value;
    const Event call = transform(jit_on_cpu(), [](int x) { return x / global_divisor; }).last_call();
    EXPECT_THAT(call.reason, HasSubstr("global_divisor`"));
  }
}

TEST_F(Specialise, ATableIsGuardedByItsContentsAndLength) {
  std::vector<int> weights{3, 1, 4, 1, 5};
  const auto polynomial = [&](int x) {
    unsigned sum = 0;
    for (const int weight : weights) sum = sum * unsigned(x) + unsigned(weight);
    return int(sum);
  };
  EXPECT_THAT(transform(jit_on_cpu(), polynomial).last_call().reason, HasSubstr("the contents of `weights`"));
  weights.back() = 9;
  EXPECT_EQ(transform(jit_on_cpu(), polynomial).count("compile"), 1);
  weights.pop_back();
  EXPECT_EQ(transform(jit_on_cpu(), polynomial).count("compile"), 1);
}

TEST_F(Specialise, MovedDataNeedsNoNewCode) {
  std::vector<int> weights{2, 7, 1};
  const auto weigh = [&](int x) {
    int sum = 0;
    for (const int weight : weights) sum += x / weight;
    return sum;
  };
  EXPECT_EQ(transform(jit_on_cpu(), weigh).count("compile"), 1);
  weights.reserve(1000);
  in.reserve(100'000);
  EXPECT_EQ(transform(jit_on_cpu(), weigh).count("compile"), 0);
}

TEST_F(Specialise, ValuesAreComparedByTheirBits) {
  for (const float zero : {0.0F, -0.0F}) {
    const auto scale = [factor = at_run_time(zero)](int x) { return std::bit_cast<int>(float(x) * factor); };
    EXPECT_EQ(how(transform(jit_on_cpu(), scale).last_call()), "cpu jit");
  }
}

TEST_F(Specialise, CodeForSeparateArraysIsNotUsedInPlace) {
  const auto add_twice = [&](int* to, const int* from) {
    return observe(jit_on_cpu(), [&] {
      lambdajit::for_each_n(CountingIterator(0), n, [=](int i) {
        to[i] += from[i];
        to[i] += from[i];
      });
    });
  };
  std::vector<int> ones(n, 1);
  out = ones;
  add_twice(out.data(), ones.data());
  EXPECT_EQ(out, std::vector(n, 3));
  EXPECT_EQ(how(add_twice(out.data(), out.data()).last_call()), "cpu jit");
  EXPECT_EQ(out, std::vector(n, 12));
}

TEST_F(Specialise, ParDoesNotVouchThatACaptureIsConstant) {
  int divisor = at_run_time(2);
  out = {12, 12, 12};
  observe({.device = device::serial, .jit = jit_mode::always}, [&] {
    lambdajit::for_each_n(policy::par, out.begin(), 1, [&, target = at_run_time(&divisor)](int& x) {
      *target = 3;
      x /= divisor;
    });
  });
  EXPECT_EQ(out, (std::vector{4, 12, 12}));
}

}  // namespace
}  // namespace lambdajit::test
