// The ways in which a lambda reaches its sizes and pointers, and what happens when they do not hold still.
#include <sys/mman.h>

#include <memory>

#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Captures = ProofTest;

int* global_target = nullptr;
int global_offset = 0;

TEST_F(Captures, ByValue) {
  const auto shift = [](int* data, int by) { return [=](int i) { data[i + by] = data[i]; }; };
  expect_parallel(n, shift(out.data(), n));
  expect_refused("element i+3 reads, through `data`", n, shift(out.data(), 3));
}

TEST_F(Captures, ByReference) {
  std::vector<int>& values = out;
  int by = n;
  const auto shift = [&](int i) { values[i + by] = values[i]; };
  expect_parallel(n, shift);
  by = 3;
  expect_refused("element i+3 reads, through `values`", n, shift);
}

TEST_F(Captures, ThroughThisAndAChainOfPointers) {
  struct Field {
    int* cells;
    int by;
  };
  struct Solver {
    std::unique_ptr<Field> field;
    auto step() {
      return [this](int i) { field->cells[i + field->by] = field->cells[i]; };
    }
  };
  Solver solver{std::make_unique<Field>(Field{out.data(), n})};
  expect_parallel(n, solver.step());
  solver.field->by = 3;
  expect_refused("element i+3 reads, through `field.cells`", n, solver.step());
}

TEST_F(Captures, Globals) {
  const auto shift = [](int i) { global_target[i + global_offset] = global_target[i]; };
  global_target = out.data();
  global_offset = n;
  expect_parallel(n, shift);
  global_offset = 3;
  expect_refused("element i+3 reads, through `global_target`", n, shift);
}

TEST_F(Captures, AStaticLocalIsTheProgramsOwn) {
  static int calls = 0;
  expect_parallel(n, [](int) { ++calls; });
  EXPECT_EQ(calls, 4 * n);  // The reference and ours, with and without the JIT.
}

TEST_F(Captures, AReferenceIntoTheOutputIsNoConstant) {
  const auto add = [&](const int& amount) { return [&](int i) { out[i] += amount; }; };
  expect_parallel(n, add(out[n]));
  expect_refused("what every element reads through `amount`; if that does not change, capture it by value", n,
                 add(out[n - 1]));
  expect_refused("`amount`", n, add(out[n / 2]));
}

TEST_F(Captures, AnOffsetThatTheCallOverwritesIsNoConstant) {
  out[n / 2] = n;
  expect_refused("`offset`", n, [&, &offset = out[n / 2]](int i) {
    other[i + offset] = other[i];
    out[i] = 1;
  });
}

TEST_F(Captures, APointerThatAdvancesIsADependence) {
  expect_refused("a pointer that it finds in the data", n, [&, cursor = out.data()](int i) mutable {
    if (in[i] > 0) *cursor++ = in[i];
  });
}

TEST_F(Captures, ScratchSpaceMustBeLocal) {
  expect_parallel(n, [&](int i) {
    int scratch[8] = {};
    scratch[index[i] % 8] = i;
    out[i] = scratch[in[i] & 7];
  });
  expect_refused("the callable's own state", n, [&, scratch = std::array<int, 8>()](int i) mutable {
    scratch[index[i] % 8] = i;
    out[i] = scratch[in[i] & 7];
  });
}

// If `watched` is taken to hold still, the branch looks dead. So nothing may be concluded from its absence.
TEST_F(Captures, AThrowThatOnlyAChangedCaptureReachesStillGetsOut) {
  const auto watch = [&](const int& watched) {
    return [&](int i) {
      const int before = watched;
      out[i] += 1;
      if (watched != before) throw i;
    };
  };
  expect_parallel(n, watch(out[n]));
  expect_refused("`watched`", n, watch(out[n / 2]));
}

TEST_F(Captures, StateThatOnlyAChangedCaptureWritesIsNoConstant) {
  const int& watched = out[n / 2];
  expect_refused("`watched`", n, [&, state = std::array{1, 2}](int i) mutable {
    const int before = watched;
    out[i] += state[0];
    if (watched != before) state[i & 1] = 100;
  });
}

TEST_F(Captures, AnUnusedPointerMayBeNullOrDangle) {
  const auto add_if_asked = [&](const int* extra) {
    return [=, this](int i) {
      if (in[i] > 5000) other[i] += *extra;
      out[i] = i;
    };
  };
  expect_parallel(n, add_if_asked(nullptr));

  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  expect_refused("`extra`, which is not readable memory; make an unused pointer null", n,
                 add_if_asked(static_cast<const int*>(page)));
  munmap(page, 1);
}

TEST_F(Captures, AnUnusedTableMayDangle) {
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  expect_parallel(n, [&, weights = static_cast<const int*>(page), taps = at_run_time(5)](int i) {
    if (in[i] <= 5000) return;
    for (int k = 0; k < taps; ++k) out[i] += weights[k];
  });
  munmap(page, 1);
}

}  // namespace
}  // namespace lambdajit::test
