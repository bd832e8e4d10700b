// Calls whose addresses come from the data, whose updates collide, or which may need the host.
#include <atomic>
#include <cstdio>
#include <memory>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

class GpuData : public GpuTest {
 protected:
  static constexpr int n = 3000;

  // Compares with the sequential loop, whose result it then takes back.
  template <class Step, class... Policy>
  std::function<void()> checked(Step step, Policy... policy) {
    return [=, this] {
      const std::vector<int> before = out;
      for (int i = 0; i < n; ++i) step(i);
      const std::vector<int> expected = out;
      std::ranges::copy(before, out.begin());
      lambdajit::for_each(policy..., Count(0), Count(n), step);
      EXPECT_EQ(out, expected);
    };
  }

  const std::vector<int> in = seeded_values<int>(8 * n, -99, 99, 1);
  std::vector<int> picks = seeded_values<int>(8 * n, 1000, 1999, 2);
  std::vector<int> out = seeded_values<int>(4 * n, -9, 9, 3);
};

TEST_F(GpuData, AGatherThroughABarePointerSendsWhatItsIndicesReach) {
  const Events events = run_there(
      checked([to = out.data(), from = in.data(), at = picks.data()](int i) { to[i] = from[at[i]]; }));
  EXPECT_LE(bytes_copied(events, "to device"), 4 * (n + 1000) + 64);
}

TEST_F(GpuData, SoDoSparseRows) {
  std::vector<int> starts(n + 1);
  for (int i = 0; i < n; ++i) starts[i + 1] = starts[i] + picks[i] % 7;
  const Events events =
      run_there(checked([to = out.data(), from = in.data(), at = picks.data(), row = starts.data()](int i) {
        int sum = 0;
        for (int k = row[i]; k < row[i + 1]; ++k) sum += from[at[k]];
        to[i] = sum;
      }));
  EXPECT_LE(bytes_copied(events, "to device"), 4 * (n + starts[n] + 1000) + 64);
}

TEST_F(GpuData, IndicesThatTheCallWritesBoundNothing) {
  std::ranges::fill(out, 0);
  EXPECT_THAT(refusal(checked(
                  [to = out.data(), from = picks.data(), twin = out.data()](int i) {
                    to[2 * i] = 5000;
                    to[2 * i + 1] = from[twin[2 * i]];
                  },
                  par)),
              HasSubstr("not on the GPU"));
}

TEST_F(GpuData, ARegionSeesIndicesThatChangeThere) {
  const int last = picks[n - 1];
  const auto rounds = [&] {
    for (int round = 0; round < 6; ++round) {
      if (round % 3 == 2)
        lambdajit::for_each(par, picks.begin(), picks.end(), [](int& pick) { pick += 5000; });
      lambdajit::transform(par, picks.begin(), picks.begin() + n, out.begin(),
                           [from = in.data()](int k) { return from[k]; });
    }
  };
  run_there([&] { lambdajit::region(rounds); });
  EXPECT_EQ(picks[n - 1], last + 10'000);
  for (int i = 0; i < n; ++i) ASSERT_EQ(out[i], in[picks[i]]);
}

TEST_F(GpuData, RowsAndTargetsGoWithWhatLiesBetweenThem) {
  std::vector<std::vector<int>> rows(n);
  rows.reserve(2'000'000);  // Off the heap: written rows may not have the pointers to them in between.
  std::vector<std::unique_ptr<int>> targets;
  for (int i = 0; i < n; ++i) {
    rows[i].assign(in.begin() + i, in.begin() + i + picks[i] % 5);
    targets.push_back(i % 3 != 0 ? std::make_unique<int>(i) : nullptr);
  }
  run_there(checked(
      [&](int i) {
        int sum = targets[i] != nullptr ? *targets[i] : 0;
        for (const int value : rows[i]) sum += value;
        out[i] = sum;
      },
      par));
  run_there([&] {
    lambdajit::for_each(par, rows.begin(), rows.end(), [](std::vector<int>& row) {
      for (int& value : row) value += 1000;
    });
  });
  for (int i = 0; i < n; ++i) {
    for (std::size_t k = 0; k < rows[i].size(); ++k) ASSERT_EQ(rows[i][k], in[i + k] + 1000);
    if (targets[i] != nullptr) ASSERT_EQ(*targets[i], i);
  }
}

TEST_F(GpuData, AHistogramIsKeptInSharedMemoryAsFarAsItFits) {
  const auto count = checked([&](int i) { out[picks[i] % 50 * (i % 2 != 0 ? 1 : 200)] -= in[i]; });
  EXPECT_THAT(ptx_of(count), HasSubstr(".shared.add"));
  std::vector<std::array<long, 2>> groups(7, {5, -5}), expected = groups;
  const auto tally = [&](auto& table) {
    return [&](int i) {
      if (in[i] < 0) return;
      auto& [sum, greatest] = table[picks[i] % 7];
      sum += in[i];
      greatest = std::max<long>(greatest, in[i + 1]);
    };
  };
  std::for_each(Count(0), Count(n), tally(expected));
  run_there([&] { lambdajit::for_each(Count(0), Count(n), tally(groups)); });
  EXPECT_EQ(groups, expected);
  EXPECT_THAT(refusal(checked([&](int i) { out[picks[i]] = out[picks[i]] * 3 % 101 + i; })),
              HasSubstr("what another"));
}

TEST_F(GpuData, ScratchOfAKnownSizeIsALocalArray) {
  run_there(checked(
      [&, width = picks[0] / 1000 + 5](int i) {
        std::vector<int> window(width);
        for (int k = 0; k < width; ++k) window[k] = in[i + k] * k;
        out[i] = window[picks[i] % 6];
      },
      par));
}

TEST_F(GpuData, AStepThatPrintsLeavesTheCallToTheCpu) {
  std::FILE* log = std::tmpfile();
  const auto run = checked(
      [&, log](int i) {
        if (picks[i] < 0) std::fprintf(log, "%d ", i);
        out[i] += in[i];
      },
      par);
  run_there(run);
  picks[1234] = -1;
  EXPECT_THAT(refusal(run), HasSubstr("needs the host"));
  EXPECT_EQ(std::ftell(log), std::ssize(std::string("1234 1234 ")));
  std::fclose(log);
}

TEST_F(GpuData, IntegersDoNotMindTheDenormalMode) {
  const unsigned usual = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(usual | 0x8040);
  run_there(checked([&](int i) { out[i] = in[i] * 7; }));
  __builtin_ia32_ldmxcsr(usual);
}

}  // namespace
}  // namespace lambdajit::test
