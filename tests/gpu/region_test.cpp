// Arrays that stay on the GPU within a region.
#include <sys/mman.h>

#include <random>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

// Relaxes a line of cells, with the library's algorithms or with plain loops.
struct Solver {
  static constexpr int cells = 6000;
  static constexpr std::int64_t array_bytes = cells * sizeof(int);

  void step(int gain) {
    const auto relax = [&](int i) { b[i] = (a[i - 1] + weights[gain % 2] * a[i] + a[i + 1] + gain) % 1000; };
    const auto change = [&](int i) { return long{std::abs(a[i] - b[i])}; };
    if (is_plain) {
      std::for_each(Count(1), Count(cells - 1), relax);
      residuals.push_back(std::transform_reduce(Count(1), Count(cells - 1), 0L, std::plus(), change));
    } else {
      lambdajit::for_each(Count(1), Count(cells - 1), relax);
      residuals.push_back(
          lambdajit::transform_reduce(par, Count(1), Count(cells - 1), 0L, std::plus(), change));
    }
    a.swap(b);
  }

  // Host code reads one part of the array and writes another.
  void exchange_halo() {
    lambdajit::fence(a.data() + 1, a.data() + 9);
    lambdajit::fence(a.data() + cells - 9, a.data() + cells - 1);
    std::copy_n(a.begin() + 1, 8, a.end() - 9);
  }

  void run(int steps, bool has_halo) {
    for (int k = 0; k < steps; ++k) {
      step(k);
      if (has_halo) exchange_halo();
    }
  }

  bool is_plain = false;
  std::vector<int> a = seeded_values<int>(cells, 0, 999);
  std::vector<int> b = a;
  std::array<int, 2> weights{2, 3};
  std::vector<long> residuals;
};

class GpuRegion : public SimulatedGpuTest {
 protected:
  void SetUp() override {}

  Events solve(int steps, bool has_halo) {
    Solver ours;
    Solver plain{.is_plain = true};
    const Events events = observe(on_gpu(), [&] { lambdajit::region([&] { ours.run(steps, has_halo); }); });
    plain.run(steps, has_halo);
    EXPECT_EQ(ours.residuals, plain.residuals);
    EXPECT_TRUE(ours.a == plain.a && ours.b == plain.b);
    return events;
  }

  // Leaves out totals and captured tables.
  static std::int64_t array_bytes(const Events& events, const std::string& direction) {
    std::int64_t bytes = 0;
    for (const Event& copy : events.of("copy"))
      bytes += copy.name == direction && copy.bytes > 100 ? copy.bytes : 0;
    return bytes;
  }
};

class GpuRegionFailure : public GpuRegion {
  void SetUp() override { SimulatedGpuTest::SetUp(); }  // NOLINT(bugprone-parent-virtual-call)
};

TEST_F(GpuRegion, ASolverCopiesItsArraysOnceEachWay) {
  const Events events = solve(100, false);
  EXPECT_EQ(std::ranges::count(events.of("call"), "cuda", &Event::device), 200);
  EXPECT_THAT(events.last_call().why, HasSubstr("stay on the GPU"));
  EXPECT_LE(array_bytes(events, "to device"), 2 * Solver::array_bytes);
  EXPECT_LE(array_bytes(events, "to host"), 2 * Solver::array_bytes);
  EXPECT_LE(bytes_copied(events, "to host"), 2 * Solver::array_bytes + 100 * 100);
}

TEST_F(GpuRegion, AFenceOnAHaloMovesOnlyTheHalo) {
  const Events events = solve(20, true);
  EXPECT_LE(array_bytes(events, "to device"), 2 * Solver::array_bytes);
  EXPECT_LE(array_bytes(events, "to host"), 2 * Solver::array_bytes);
  const auto is_halo = [](const Event& copy) {
    return copy.name == "to host" && copy.bytes == 8 * sizeof(int);
  };
  EXPECT_GE(std::ranges::count_if(events.of("copy"), is_halo), 20);
}

TEST_F(GpuRegion, ASelectTakesTheValuesThatAFusedMapHasWritten) {
  std::vector<int> values(3000, 4), kept(values.size());
  const Events events = run_there([&] {
    lambdajit::region([&] {
      lambdajit::for_each(values, [](int& v) { ++v; });
      lambdajit::copy_if(values, kept.begin(), [](int v) { return v > 0; });
    });
  });
  EXPECT_THAT(events.last_call().why, HasSubstr("fused as call 2"));
  EXPECT_THAT(kept, testing::Each(5));
}

TEST_F(GpuRegion, WhatIsDiscardedNeverComesBack) {
  const auto in = seeded_values<int>(Solver::cells, 0, 99);
  std::vector<int> temporary(in.size(), -1);
  long sum = 0;
  const Events events = run_there([&] {
    lambdajit::region([&] {
      lambdajit::transform(in.begin(), in.end(), temporary.begin(), [](int v) { return 2 * v; });
      sum = lambdajit::reduce(temporary.rbegin(), temporary.rend(), 0L);
      lambdajit::discard(temporary);
    });
  });
  EXPECT_EQ(sum, 2 * std::reduce(in.begin(), in.end()));
  EXPECT_EQ(array_bytes(events, "to host"), 0);
}

TEST_F(GpuRegion, MemoryThatAFootprintOnlySeemsToReachStaysTheHosts) {
  constexpr int n = 5000;
  std::vector<int> both = seeded_values<int>(2 * n, 0, 1);
  int* const first = both.data();
  int* const second = first + n;
  first[n - 1] = 0;
  std::vector<int> expected = both;
  for (int i = 0; i < n; ++i) expected[i + 1] += i + 1 < n && both[i] == 1 && i % 2 == 0 ? 10 : 0;
  expected[n] = 7;
  for (int i = 0; i < n; ++i) expected[n + i] *= 3;

  run_there([&] {
    lambdajit::region([&] {
      lambdajit::transform_reduce(par, Count(0), Count(n), 0, std::plus(), [first](int i) {
        if (i % 2 == 0 && first[i] == 1) first[i + 1] += 10;
        return 0;
      });
      second[0] = 7;
      lambdajit::for_each(second, second + n, [](int& v) { v *= 3; });
    });
  });
  EXPECT_EQ(both, expected);
}

TEST_F(GpuRegion, TheLastElementsOfAFoldSeeWhatItsGroupsDoNotRead) {
  std::vector<unsigned> values(5001);
  unsigned folded = 0;
  observe(on_gpu(), [&] {
    lambdajit::region([&] {
      lambdajit::fill(values.begin(), values.end(), 6U);
      lambdajit::reduce(par, values.rbegin(), values.rend());
      folded =
          lambdajit::transform_reduce(Count(0), Count(9), 1U, std::bit_xor(), [&](int) { return values[1]; });
    });
  });
  EXPECT_EQ(folded, 7U);
}

TEST_F(GpuRegion, TheLogIsWrittenBackWhenItIsFull) {
  std::vector<int> values(5);
  int calls = 0;
  const Events events = observe(on_gpu(), [&] {
    lambdajit::region([&] {
      for (; calls < 4200; ++calls)
        lambdajit::transform_reduce(par, values.begin(), values.end(), 0, std::plus(),
                                    [](int& v) { return ++v; });
    });
  });
  EXPECT_EQ(values, std::vector<int>(5, calls));
  EXPECT_EQ(std::ranges::count(events.of("copy"), 5 * std::int64_t{sizeof(int)}, &Event::bytes), 3);
}

TEST_F(GpuRegionFailure, TheCpuRepeatsTheCallsSinceTheLastWriteBack) {
  int replays = 0;
  for (const bool has_halo : {false, true}) {
    for (const char* function : {"kernel", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuStreamSynchronize"}) {
      const long before = calls_of(function);
      solve(6, has_halo);
      const int calls = int(calls_of(function) - before);
      for (const int nth : {calls / 2 + 1, calls}) {
        SCOPED_TRACE(testing::Message() << function << " " << nth << " " << has_halo);
        fail(function, nth, 719);
        replays += solve(6, has_halo).count("replay");
        TearDown();
      }
    }
  }
  EXPECT_GE(replays, 14);  // A failure while the arrays first go there loses nothing.
}

TEST_F(GpuRegionFailure, ScansStencilsTablesAndFlagsAreRepeatedAsTheyWere) {
  const auto play = [](std::vector<int>& a) {
    std::vector<int> b(a.size());
    std::array<int, 8> table{3, 1, 4, 1, 5, 9, 2, 6};
    int flags = 0;
    lambdajit::region([&] {
      for (int round = 0; round < 2; ++round, table[round] = 7) {
        bool has_seen = false;
        lambdajit::for_each(a.begin(), a.end(), [&](int& v) {
          v = table[v & 7];
          if (v == 7) has_seen = true;
        });
        lambdajit::exclusive_scan(a.begin(), a.end(), b.begin(), round);
        lambdajit::stencil(grid(b, 60, 100), grid(a, 60, 100), boundary::clamp,
                           [](auto at) { return at(-1, 0) + at(0, 1); });
        flags = 4 * flags + 2 * int(has_seen) +
                int(lambdajit::any_of(a.begin(), a.end(), [](int v) { return v < 0; }));
      }
    });
    return flags;
  };
  std::vector<int> plain = seeded_values<int>(6000, 0, 99);
  std::vector<int> undisturbed = plain;
  std::vector<int> repeated = plain;
  observe({.device = device::serial, .jit = jit_mode::off}, [&] { EXPECT_EQ(play(plain), 2); });
  const long before = calls_of("kernel");
  const Events events = run_there([&] { EXPECT_EQ(play(undisturbed), 2); });
  EXPECT_EQ(array_bytes(events, "to host"), 2 * Solver::array_bytes);
  fail("kernel", int(calls_of("kernel") - before), 719);
  EXPECT_EQ(observe(on_gpu(), [&] { EXPECT_EQ(play(repeated), 2); }).of("replay").at(0).n, 6);
  EXPECT_TRUE(undisturbed == plain && repeated == plain);
}

TEST_F(GpuRegionFailure, SelectsSortsAndMergesStayAndAreRepeated) {
  const auto play = [](std::vector<int>& a) {
    std::vector<int> b(a.size()), c(a.size());
    long total = 0;
    lambdajit::region([&] {
      for (int round = 0; round < 3; ++round) {
        lambdajit::transform(a, a.begin(), [](int v) { return v * 37 % 1009; });
        lambdajit::sort(a);
        const auto end = lambdajit::copy_if(a, b.begin(), [](int v) { return v % 3 == 0; });
        total += lambdajit::set_difference(a.begin(), a.end(), b.begin(), end, c.begin()) - c.begin();
        lambdajit::merge(b.begin(), end, c.begin(), c.end() - (end - b.begin()), a.begin());
        total += lambdajit::accumulate(a, 0L);
      }
    });
    return total;
  };
  std::vector<int> plain = seeded_values<int>(4096, 0, 999), undisturbed = plain, repeated = plain;
  long total = 0;
  observe({.device = device::serial, .jit = jit_mode::off}, [&] { total = play(plain); });
  const long before = calls_of("kernel");
  const Events events = run_there([&] { EXPECT_EQ(play(undisturbed), total); });
  EXPECT_LE(array_bytes(events, "to host"), 3 * 4096 * sizeof(int));
  fail("kernel", int(calls_of("kernel") - before), 719);
  EXPECT_EQ(observe(on_gpu(), [&] { EXPECT_EQ(play(repeated), total); }).count("replay"), 1);
  EXPECT_TRUE(undisturbed == plain && repeated == plain);
}

// Another thread, or the network, may be writing them just then.
TEST_F(GpuRegionFailure, AReplayLeavesFencedBytesAlone) {
  constexpr int page = 1024, size = 4 * page;
  auto* values =
      static_cast<int*>(mmap(nullptr, 4 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto add_from = [&](int first) {
    lambdajit::for_each(values + first, values + size, [](int& v) { v += 2; });
  };
  const Events events = observe(on_gpu(), [&] {
    lambdajit::region([&] {
      add_from(0);
      lambdajit::fence(values, values + page);
      mprotect(values, 4 * page, PROT_NONE);
      fail("kernel", 1, 719);
      add_from(page);
    });
  });
  mprotect(values, 4 * page, PROT_READ);
  EXPECT_EQ(events.count("replay"), 1) << events;
  EXPECT_EQ(std::count(values, values + page, 2) + std::count(values + page, values + size, 4), size);
  munmap(values, 4 * size);
}

TEST_F(GpuRegionFailure, ArraysThatDoNotFitGoThroughCallByCall) {
  std::vector<long> small(5000, 1);
  std::vector<long> large(60'000, 2);
  shrink_to(200 << 10);
  const Events events = run_there([&] {
    lambdajit::region([&] {
      lambdajit::for_each(small.begin(), small.end(), [](long& v) { v += 2; });
      lambdajit::for_each(Count(0), Count(60'000), [&](int i) { large[i] *= small[i % 5000]; });
    });
  });
  EXPECT_EQ(large, std::vector<long>(60'000, 6));
  EXPECT_THAT(events.of("call").front().why, HasSubstr("stay on the GPU"));
  EXPECT_THAT(events.last_call().why, Not(HasSubstr("stay on the GPU")));
}

// Random calls on overlapping ranges, with fences, calls that need the CPU, and a failure somewhere.
TEST_F(GpuRegionFailure, AnyChainGivesThePlainResult) {
  constexpr int size = 1500;
  int replays = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const auto play = [seed](std::vector<unsigned>& data, const auto& for_each) {
      std::mt19937 random(seed);
      unsigned* const all = data.data();
      for (int call = 0; call < 14; ++call) {
        const int n = 1 + int(random() % 300);
        unsigned* const to = all + random() % (size - 2 * n);
        const unsigned* const from = all + random() % (size - 2 * n);
        const unsigned k = random();
        switch (random() % 7) {
          case 0: for_each(n, [=](int i) { to[i] = from[i] + k; }); break;
          case 1: for_each(n, [&, to](int i) { to[2 * i] = to[2 * i] * 3 + k; }); break;
          case 2: for_each(n, [=](int i) { to[i] = *from ^ i; }); break;
          case 3:
            for_each(n, [=](int i) {
              if (from[i] % 3 == 0) to[i] += k;
            });
            break;
          case 4: for_each(n, [=](int i) { to[i + 1] += to[i]; }); break;
          case 5:
            lambdajit::fence(to, to + n % 20 + 1);
            to[0] += to[n % 20];
            break;
          default: lambdajit::fence(to, to + n); std::reverse(to, to + n);
        }
      }
    };
    std::vector<unsigned> ours = seeded_values<unsigned>(size, 0, 1 << 30);
    std::vector<unsigned> plain = ours;
    if (seed % 2 == 1) fail(seed % 4 == 1 ? "kernel" : "cuMemcpyDtoHAsync", 2 + int(seed / 4 % 4), 719);
    replays += observe(on_gpu(), [&] {
                 lambdajit::region(
                     [&] { play(ours, [](int n, auto f) { lambdajit::for_each_n(Count(0), n, f); }); });
               }).count("replay");
    TearDown();
    play(plain, [](int n, auto f) { std::for_each_n(Count(0), n, f); });
    ASSERT_EQ(ours, plain) << "seed " << seed;
  }
  EXPECT_GT(replays, 10);
}

}  // namespace
}  // namespace lambdajit::test
