// The simulated driver is sequentially consistent, so there the PTX is the evidence. On a real GPU the litmus
// tests are too.
#include <atomic>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

using GpuAtomics = GpuTest;
using Atomic = std::atomic_ref<int>;

// The fences and the atomic accesses, in order.
std::string ordering_in(const std::string& ptx) {
  std::string found;
  std::istringstream words(ptx);
  for (std::string word; words >> word;) {
    const bool is_access =
        word.starts_with("atom.") || word.starts_with("red.") || word.find(".relaxed.") != word.npos;
    if (word.starts_with("fence.")) found += word.substr(0, word.size() - 1) + " ";
    if (is_access) found += word.substr(0, word.find('.')) + " ";
  }
  return found;
}

int litmus_pairs() { return is_simulated() ? 2048 : 1 << 20; }

TEST_F(GpuAtomics, AHistogram) {
  const auto in = seeded_values<int>(5000, 0, 15);
  std::vector<std::atomic<int>> bins(16);
  const std::string ptx = ptx_of([&] {
    lambdajit::for_each(par, in.begin(), in.end(),
                        [&](int v) { bins[v].fetch_add(1, std::memory_order_relaxed); });
  });
  EXPECT_THAT(ptx, HasSubstr(".shared.add"));
  EXPECT_THAT(ordering_in(ptx), Not(HasSubstr("fence")));
  for (int v = 0; v < 16; ++v) EXPECT_EQ(bins[v], std::count(in.begin(), in.end(), v));
}

TEST_F(GpuAtomics, EachOrderGetsItsFences) {
  std::vector<int> cells(64);
  const auto ordering = [&](auto function) {
    return ordering_in(ptx_of([&] { lambdajit::for_each(par, cells.begin(), cells.end(), function); }));
  };
  EXPECT_EQ(ordering([](int& v) { Atomic(v).store(1, std::memory_order_release); }), "fence.acq_rel.gpu st ");
  EXPECT_EQ(ordering([](int& v) { v = Atomic(v).load(std::memory_order_acquire) + 1; }),
            "ld fence.acq_rel.gpu ");
  EXPECT_EQ(ordering([](int& v) { v = Atomic(v).load() + 1; }), "fence.sc.gpu ld fence.acq_rel.gpu ");
  EXPECT_EQ(ordering([](int& v) { v += Atomic(v).fetch_add(1); }), "fence.sc.gpu atom fence.acq_rel.gpu ");
  EXPECT_EQ(ordering([](int& v) {
              int old = 7;
              Atomic(v).compare_exchange_strong(old, 8, std::memory_order_acq_rel);
            }),
            "fence.acq_rel.gpu atom fence.acq_rel.gpu ");
  EXPECT_EQ(cells, std::vector<int>(64, 8));
}

// The two sides of a pair lie a block apart, so they run on different multiprocessors at about the same time.
int pair_of(int i) { return i / 512 * 256 + i % 256; }
bool is_first(int i) { return i / 256 % 2 == 0; }

TEST_F(GpuAtomics, MessagePassing) {
  const int pairs = litmus_pairs();
  std::vector<int> data(pairs), flags(pairs), seen(pairs);
  run_there([&] {
    lambdajit::for_each(par, Count(0), Count(2 * pairs), [&](int i) {
      const int k = pair_of(i);
      if (is_first(i)) {
        data[k] = 42;
        Atomic(flags[k]).store(1, std::memory_order_release);
      } else {
        seen[k] = Atomic(flags[k]).load(std::memory_order_acquire) == 1 ? data[k] : -1;
      }
    });
  });
  EXPECT_EQ(std::ranges::count(seen, 42) + std::ranges::count(seen, -1), pairs);
  // Whether any reader comes after its writer is up to a GPU's timing. The simulated order is fixed.
  if (is_simulated()) EXPECT_GT(std::ranges::count(seen, 42), 0);
}

TEST_F(GpuAtomics, StoreBuffering) {
  const int pairs = litmus_pairs();
  std::vector<int> x(pairs), y(pairs), seen(2 * pairs);
  run_there([&] {
    lambdajit::for_each(par, Count(0), Count(2 * pairs), [&](int i) {
      const int k = pair_of(i);
      Atomic(is_first(i) ? x[k] : y[k]).store(1);
      seen[2 * k + (is_first(i) ? 0 : 1)] = Atomic(is_first(i) ? y[k] : x[k]).load();
    });
  });
  for (int k = 0; k < pairs; ++k) ASSERT_GT(seen[2 * k] + seen[2 * k + 1], 0) << k;
}

}  // namespace
}  // namespace lambdajit::test
