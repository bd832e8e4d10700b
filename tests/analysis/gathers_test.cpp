// Indices that come from the data.
#include <span>

#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Gathers = ProofTest;

int global_table[64] = {1, 4, 9, 16};

TEST_F(Gathers, AVectorBoundsItsIndex) {
  const auto gather = [&](const std::vector<int>& from) { return [&](int i) { out[i] = from[index[i]]; }; };
  expect_parallel(n, gather(in));
  expect_refused("through `out` and `from`, at an index that comes from the data", n, gather(out));
}

TEST_F(Gathers, ASpanBoundsItsIndex) {
  const auto gather = [&](std::span<const int> from) {
    return [=, this](int i) { out[64 + i] = from[index[i]]; };
  };
  expect_parallel(n, gather({out.data(), 64}));
  expect_refused("at an index that comes from the data", n, gather({out.data(), 65}));
}

TEST_F(Gathers, AnArrayBoundsItsIndex) {
  expect_parallel(n, [&](int i) { out[i] = table[index[i]]; });
  expect_parallel(n, [&](int i) { out[i] = plain_array[index[i]]; });
  expect_parallel(n, [&](int i) { out[i] = global_table[index[i]]; });
  expect_refused("at an index that comes from the data", 64, [&](int i) { table[i] = table[index[i]] + i; });
}

TEST_F(Gathers, ARawPointerBoundsNothing) {
  expect_refused("reads through `from` at an index with no known bound", n,
                 [&, from = in.data(), at = std::vector<std::size_t>(n, 3)](int i) { out[i] = from[at[i]]; });
}

TEST_F(Gathers, TheBestEntrySoFarIsOneOfThoseThatWereSeen) {
  const auto by_pointer = [&](const int* first, const int* last) {
    return [=, this](int i) {
      const int* best = nullptr;
      for (const int* entry = first; entry != last; ++entry) {
        if (*entry % 7 == i % 7) best = entry;
      }
      out[64 + i] = best != nullptr ? best[1] : -1;
    };
  };
  expect_parallel(n, by_pointer(out.data(), out.data() + 63));
  expect_refused("may write what another reads", n, by_pointer(out.data(), out.data() + 64));

  const auto by_index = [&](const int* data, int count) {
    return [=, this](int i) {
      int best = 0;
      for (int k = 1; k < count; ++k) {
        if (data[k] % 7 == i % 7) best = k;
      }
      out[64 + i] = data[best + 1];
    };
  };
  expect_parallel(n, by_index(out.data(), 63));
  expect_refused("may write what another reads", n, by_index(out.data(), 64));
}

TEST_F(Gathers, TheRangeOfAnIntIsNoBoundToSpeakOf) {
  expect_refused("reads through `data` at an index with no known bound", n,
                 [&, data = out.data()](int i) { data[64 + i] = data[index[i]]; });
}

TEST_F(Gathers, AMaskATestOrANarrowTypeBoundsARawPointer) {
  const auto masked = [&](int* data, int mask) {
    return [=, this](int i) { data[64 + i] = data[in[i] & mask]; };
  };
  expect_parallel(n, masked(out.data(), 63));
  expect_refused("comes from the data", n, masked(out.data(), 64));

  const auto tested = [&](int* data, int size) {
    return [=, this](int i) {
      if (in[i] >= 0 && in[i] < size) data[64 + i] = data[in[i]];
    };
  };
  expect_parallel(n, tested(out.data(), 64));
  expect_refused("comes from the data", n, tested(out.data(), 65));

  const auto bytes = [&](int* data, int gap) {
    return [=, this](int i) { data[gap + i] = data[std::uint8_t(in[i])]; };
  };
  expect_parallel(n, bytes(out.data(), 256));
  expect_refused("comes from the data", n, bytes(out.data(), 255));
}

TEST_F(Gathers, ASignedRemainderCanBeNegative) {
  int* data = out.data() + n;
  expect_parallel(n, [&, data](int i) { data[-1 - i] = data[unsigned(in[i]) % 10]; });
  expect_refused("comes from the data", n, [&, data](int i) { data[-1 - i] = data[in[i] % 10]; });
}

TEST_F(Gathers, ScattersAndHistogramsMayCollide) {
  expect_refused("at an index that comes from the data", n, [&](int i) { out[index[i]] = i; });
  expect_refused("comes from the data", n, [&](int i) { ++table[index[i]]; });
}

TEST_F(Gathers, AScatterWithinTheElementsOwnRowIsSafe) {
  expect_parallel(n, [&](int i) { out[4 * i + (in[i] & 3)] = i; });
  expect_refused("comes from the data", n - 1, [&](int i) { out[4 * i + (in[i] & 7)] = i; });
}

TEST_F(Gathers, APointerInTheDataMayPointAnywhere) {
  const std::vector<int*> pointers(n, &out[n / 2]);
  expect_refused("reads through a pointer that it finds in the data", n,
                 [&](int i) { out[i] = *pointers[i] + 1; });
  expect_refused("writes through a pointer that it finds in the data", n, [&](int i) { *pointers[i] = i; });
}

TEST_F(Gathers, TheAddressOnePastAnArrayIsAllowed) {
  expect_parallel(65, [&](int i) { out[i] = int(&plain_array[i] - plain_array); });
}

}  // namespace
}  // namespace lambdajit::test
