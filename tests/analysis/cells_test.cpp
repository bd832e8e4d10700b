// Fixed places that every element updates.
#include <pmmintrin.h>

#include <climits>
#include <cmath>
#include <cstring>

#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Cells = ProofTest;

constexpr const char* order_matters = "in a way that may depend on the order";

TEST_F(Cells, SumsOfEveryWidth) {
  expect_parallel(n, [&](int i) {
    cell += in[i];
    wide_cell -= in[i];
    narrow_cell += in[i];
  });
  expect_refused("every element updates `cell`, in a way that may depend on the order", n,
                 [&](int i) { cell = in[i] - cell; });
}

TEST_F(Cells, ConditionalAndRepeatedUpdates) {
  expect_parallel(n, [&, repeats = at_run_time(3)](int i) {
    if (in[i] > 0) ++cell;
    for (int k = 0; k < repeats; ++k) cell += in[i + k];
  });
  expect_refused(order_matters, n, [&](int i) {
    if (cell < 2000) cell += in[i];
  });
}

TEST_F(Cells, Products) {
  expect_parallel(n, [&](int i) { unsigned_cell *= in[i] | 1; });
  expect_refused(order_matters, n, [&](int i) { unsigned_cell = unsigned_cell * 31 + in[i]; });
  expect_refused(order_matters, n, [&](int i) { unsigned_cell *= unsigned_cell + i; });
}

TEST_F(Cells, BitwiseOperators) {
  expect_parallel(n, [&](int i) {
    cell |= 1 << index[i] % 20;
    unsigned_cell &= ~(1U << index[i] % 9);
    wide_cell ^= in[i];
  });
  expect_refused(order_matters, n, [&](int i) { cell = (cell | in[i]) ^ index[i]; });
  expect_refused(order_matters, n, [&](int i) { unsigned_cell = unsigned_cell << 1 ^ in[i]; });
}

TEST_F(Cells, AnExtremeBesideOtherUpdates) {
  expect_parallel(n, [&](int i) {
    if (in[i] > cell) cell = in[i];
    unsigned_cell ^= in[i];
    out[i] = in[i];
  });
}

TEST_F(Cells, Flags) {
#ifndef __OPTIMIZE__
  GTEST_SKIP() << "without optimisation, Clang does not say that a bool is 0 or 1";
#endif
  expect_parallel(n, [&](int i) {
    const bool is_large = in[i] > 990;
    flag = flag || is_large;
  });
  for (const int limit : {2000, 990}) {
    flag = true;
    expect_parallel(n, [&](int i) {
      const bool is_small = in[i] < limit;
      flag = flag && is_small;
    });
  }
  expect_refused(order_matters, n, [&](int i) { flag = !flag && in[i] > 0; });
  expect_refused(order_matters, n, [&](int i) { narrow_cell = (narrow_cell & 1) | int(in[i] > 990); });
}

TEST_F(Cells, FloatingPointExtremesWithoutANegativeZero) {
  const auto ratio = [&](int i) {
    return std::trunc(in[i] / 100.0) / (index[i] % 8);
  };  // Also NaNs and zeros.
  expect_parallel(n, [&](int i) { floating_cell = std::max(floating_cell, std::abs(ratio(i))); });
  expect_parallel(n, [&](int i) {
    if (std::abs(ratio(i)) < floating_cell) floating_cell = std::abs(ratio(i));
  });
  expect_refused("floating-point", n, [&](int i) { floating_cell = std::min(floating_cell, ratio(i)); });
  expect_refused("floating-point", n,
                 [&](int i) { floating_cell = std::max(std::abs(in[i] / 3.0), floating_cell); });
}

// There, values with different bits tie, and the first of them must win.
TEST_F(Cells, AFloatingPointExtremeKeepsItsOrderWhereDenormalsCountAsZero) {
  std::vector<double> tiny(n);
  for (int i = 0; i < n; ++i) tiny[i] = (n - i) * std::numeric_limits<double>::denorm_min();
  const auto least = [&](int i) { floating_cell = std::min(floating_cell, std::abs(tiny[i])); };
  const unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | _MM_DENORMALS_ZERO_ON);
  const Event call = compare(jit_on_cpu(), n, runs_of(least));
  _mm_setcsr(mode);
  EXPECT_EQ(call.device, "serial") << call;
  EXPECT_NE(call.reason.find("denormal mode"), std::string::npos) << call;
  expect_parallel(n, least);
}

TEST_F(Cells, SignedAndUnsignedExtremes) {
  expect_parallel(n, [&](int i) {
    cell = std::max(cell, in[i]);
    unsigned_cell = std::min(unsigned_cell, unsigned(in[i]));
  });
  expect_parallel(n, [&](int i) {
    if (in[i] < cell) cell = in[i];
  });
  expect_parallel(n, [&](int i) {
    if (unsigned(in[i]) > unsigned_cell) unsigned_cell = in[i];
  });
  expect_refused(order_matters, n, [&](int i) { cell = std::min(std::max(cell, in[i]), other[i]); });
  expect_refused(order_matters, n, [&](int i) { cell = std::min(cell + in[i], 100); });
}

TEST_F(Cells, AnExtremeOfNegativeValuesDoesNotStartFromZero) {
  cell = INT_MIN;
  expect_parallel(n, [&](int i) { cell = std::max(cell, -2000 - in[i]); });
}

TEST_F(Cells, ThePlaceOfAnExtremeDependsOnTheOrder) {
  expect_refused(order_matters, n, [&](int i) {
    if (index[i] > cell) {
      cell = index[i];
      wide_cell = i;
    }
  });
}

TEST_F(Cells, ARunningTotalMustNotBeLookedAt) {
  expect_refused(order_matters, n, [&](int i) { out[i] = cell += in[i]; });
  expect_refused(order_matters, n, [&](int i) { wide_cell += cell += in[i]; });
  expect_refused("an index that comes from the data", n, [&](int i) {
    if (in[i] > 0) out[cell++] = in[i];
  });
}

TEST_F(Cells, AResetDependsOnTheOrder) {
  expect_refused(order_matters, n, [&](int i) { cell = in[i] > 900 ? 0 : cell + 1; });
}

TEST_F(Cells, APartialSumMayOverflowWhereTheRunningSumDoesNot) {
  cell = INT_MIN;
  expect_parallel(n, [&](int i) { cell += i < 3 ? INT_MAX / 2 : 0; });
}

TEST_F(Cells, ACellMustNotBeReachedAnotherWay) {
  const auto sum_into = [&](int& total) { return [&](int i) { total += out[i]; }; };
  expect_parallel(n, sum_into(out[n]));
  expect_refused("through `total` and `out`", n, sum_into(out[n - 1]));

  const auto two = [&](unsigned& sum, unsigned& mask) {
    return [&](int i) {
      sum += in[i];
      mask ^= i;
    };
  };
  expect_parallel(n, two(unsigned_cell, reinterpret_cast<unsigned&>(cell)));
  expect_refused("through `sum` and `mask`", n, two(unsigned_cell, unsigned_cell));
}

TEST_F(Cells, AnUpdateThatTheDataMaySendToACellCounts) {
  expect_refused("`total`", n, [&, &total = cell](int i) {
    total += 1;
    (in[i] > 0 ? total : out[i]) *= -1;
  });
}

TEST_F(Cells, ACellThatIsNeverUpdatedMayBeNull) {
  expect_parallel(n, [&, counter = at_run_time<int*>(nullptr)](int i) {
    if (in[i] > 5000) ++*counter;
    out[i] = i;
  });
}

TEST_F(Cells, FloatingPointRoundsInOrder) {
  expect_refused("rounding depends on the order; if it is a sum and any order will do, use `reduce`", n,
                 [&](int i) { floating_cell += 0.1 * in[i]; });
}

TEST_F(Cells, TheCallablesOwnCounterComesBack) {
  struct Counter {
    int positives = 10;
    void operator()(int value) { positives += value > 0 ? 1 : 0; }
  };
  Counter ours;
  const Event call =
      observe(jit_on_cpu(), [&] { ours = lambdajit::for_each(in.begin(), in.end(), Counter()); }).last_call();
  EXPECT_EQ(ours.positives, std::for_each(in.begin(), in.end(), Counter()).positives);
  EXPECT_EQ(call.device, "cpu") << call;
}

using SameWrites = ProofTest;

TEST_F(SameWrites, AnyElementMayRaiseAFlag) {
  expect_parallel(n, [&](int i) {
    if (in[i] > 990) flag = true;
  });
  expect_refused(order_matters, n, [&](int i) { flag = in[i] > 0; });
}

TEST_F(SameWrites, TheConstantMustBeOne) {
  expect_refused(order_matters, n, [&](int i) {
    if (in[i] > 900) cell = 1;
    out[i] = i;
    if (other[i] > 900) cell = 2;
  });
}

TEST_F(SameWrites, NoElementMayReadTheFlag) {
  expect_refused("`flag`", n, [&](int i) {
    if (!flag) out[i] = i;
    if (in[i] > 900) flag = true;
  });
}

TEST_F(SameWrites, TwoFlagsMustBeApart) {
  const auto raise = [&](int& high, int& low) {
    return [&](int i) {
      if (in[i] > 900) high = 1;
      out[i] = i;
      if (other[i] < -900) low = 2;
    };
  };
  expect_parallel(n, raise(cell, table[0]));
  expect_refused("through `high` and `low`", n, raise(cell, cell));
}

}  // namespace
}  // namespace lambdajit::test
