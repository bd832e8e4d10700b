// Steps with loops, in patches and in teams. With no policy, every bit must be the host's.
#include <cmath>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

class GpuNests : public GpuTest {
 protected:
  // Runs `step(out, i)` for i in [first, last) there and here. Only the simulated driver says which kernel
  // ran.
  template <class T, class Step>
  void expect(const char* kernel, std::vector<T> got, int first, int last, Step step) {
    std::vector<T> want = got;
    for (int i = first; i < last; ++i) step(want.data(), i);
    const auto call = [&] {
      lambdajit::for_each(Count(first), Count(last), [step, out = got.data()](int i) { step(out, i); });
    };
    const long launches = counts_of(call, kernel).launches;
    if (is_simulated()) EXPECT_EQ(launches, 1) << kernel;
    EXPECT_TRUE(got == want);
  }

  // Enough to fill the device with patches, and no whole number of them.
  static int rows_for(int columns) { return (is_simulated() ? 17'000 : 1'000'000) / columns + 3; }

  const std::vector<float> a = seeded_values(is_simulated() ? 200'000 : 5'000'000, -1.0F, 1.0F);
  const std::vector<float> b = seeded_values(200'000, -1.0F, 1.0F, 2);
};

TEST_F(GpuNests, AProductOfAnyShapeRunsInPatches) {
  for (const int columns : {128, 150, 33}) {
    const int depth = at_run_time(131);
    const int count = rows_for(columns) * columns - 5;
    expect("patches", std::vector<float>(count + 5, 1), 0, count,
           [=, a = a.data(), b = b.data()](float* c, int i) {
             const int row = i / columns, column = i % columns;
             float sum = 0;
             for (int k = 0; k < depth; ++k) sum += a[row * depth + k] * b[k * columns + column];
             c[i] = 2 * c[i] + sum;
           });
  }
}

TEST_F(GpuNests, PatchesServeOtherNestsToo) {
  const int length = at_run_time(130);
  const int count = rows_for(64) * 64;
  expect("patches", std::vector<int>(count), 0, count, [=, a = a.data(), b = b.data()](int* nearest, int i) {
    const std::size_t left = std::size_t(i) >> 6, right = i & 63;
    float least = 9;
    int at = -1;
    for (int k = 0; k < length; ++k) {
      const float distance = std::abs(a[left * length + k] - b[right * length + k]);
      if (distance < least) least = distance, at = k;
    }
    nearest[i] = at + i;
  });
}

TEST_F(GpuNests, StepsThatBranchApartOrStartElsewhereGetNoPatches) {
  const int columns = at_run_time(132);
  const int count = rows_for(columns) * columns;
  expect("map", std::vector<float>(count), 0, count, [=, a = a.data(), b = b.data()](float* c, int i) {
    for (int k = 0; k <= i % columns / 8; ++k) c[i] += a[i / columns * 17 + k] * b[k * columns + i % columns];
  });
  expect("map", std::vector<float>(count), 7, count, [=, a = a.data(), b = b.data()](float* c, int i) {
    float sum = 0;
    for (int k = 0; k < columns; ++k) sum += a[i / columns + k] * b[k * columns + i % columns];
    c[i] = sum;
  });
}

TEST_F(GpuNests, ATeamKeepsTheOrderOfASum) {
  for (const int length : {129, 192, 257, 1000}) {
    expect("teams", std::vector<double>(99, 1), 0, 99,
           [=, a = a.data(), b = b.data()](double* sums, int row) {
             double sum = 0;
             for (int k = 0; k < length; ++k) sum = sum * 0.75 + a[row * length + k] * b[k];
             sums[row] += sum;
           });
  }
}

TEST_F(GpuNests, ATeamTakesLoopsOfAnyLengthAfterALongFirstOne) {
  const int longest = at_run_time(150);
  expect("teams", std::vector<float>(longest + 9, 1), 0, longest + 9,
         [=, a = a.data()](float* sums, int row) {
           float sum = 2;
           for (int k = row; k < longest; ++k) sum += a[row * longest + k];
           sums[row] = sum;
         });
}

TEST_F(GpuNests, RowsGetTeamsHoweverManyThereAre) {
  const int length = at_run_time(130);
  const int rows = is_simulated() ? 1500 : 38'000;
  expect("teams", std::vector<int>(rows), 0, rows, [=, a = a.data()](int* places, int row) {
    float most = -1;
    int at = 0;
    for (int k = 0; k < length; ++k) {
      if (a[row * length + k] > most) most = a[row * length + k], at = k;
    }
    places[row] = at;
  });
}

TEST_F(GpuNests, ATeamSharesLoopsThatStore) {
  const int length = at_run_time(203);
  expect("teams", std::vector(a.begin(), a.begin() + 41 * length), 0, 40, [=](float* all, int row) {
    float* own = all + row * length;
    float sum = 0;
    for (int k = 0; k < length; ++k) sum += own[k] * own[k];
    own[3] = sum;
    for (int k = 0; k < length; ++k) own[k] /= sum;
    own[0] += own[length - 1];
  });
}

TEST_F(GpuNests, IterationsThatMeetInMemoryStayInOneThread) {
  const int length = at_run_time(203);
  const std::vector rows(a.begin(), a.begin() + 40 * length);
  expect("map", rows, 0, 40, [=](float* all, int row) {
    for (int k = 3; k < length; ++k) all[row * length + k] += all[row * length + k - 3];
  });
  expect("map", rows, 0, 40, [=](float* all, int row) {
    for (int k = 0; k < length; ++k) all[row * length + k] -= all[row * length + length - 1 - k];
  });
  expect("map", rows, 0, 40, [=, b = b.data()](float* all, int row) {
    float sum = 0;
    for (int k = 0; k < length; ++k) all[row * length + k] = sum += b[k];
  });
}

TEST_F(GpuNests, OnlyFewStepsShareALoopThatCoalescesAlready) {
  const int length = at_run_time(200);
  const auto filter = [=, a = a.data(), b = b.data()](float* out, int i) {
    float sum = 0;
    for (int k = 0; k < length; ++k) sum += a[i + k] * b[k];
    out[i] = sum;
  };
  const int many = is_simulated() ? 2000 : 200'000;
  expect("teams", std::vector<float>(50), 0, 50, filter);
  expect("map", std::vector<float>(many), 0, many, filter);
}

}  // namespace
}  // namespace lambdajit::test
