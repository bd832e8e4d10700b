// Addresses that are affine in the index: overlap, strides, guards and wrap-around.
#include <cstring>

#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Affine = ProofTest;

TEST_F(Affine, NeighboursMayBeReadFromAnotherArrayOnly) {
  expect_parallel(n, [&](int i) { out[i + 1] = in[i] + in[i + 2]; });
  expect_refused("element i writes what element i+1 reads, through `out`", n,
                 [&](int i) { out[i + 1] = out[i] + 1; });
  expect_refused("element i writes what element i-1 reads, through `out`", n,
                 [&](int i) { out[i] = out[i + 1] + 1; });
}

TEST_F(Affine, TheRealPointersDecideEachCall) {
  const auto copy = [](const int* from, int* to) { return [=](int i) { to[i] = from[i] + 1; }; };
  int* data = out.data();
  expect_parallel(n, copy(in.data(), data));
  expect_parallel(n, copy(data, data));
  expect_parallel(n, copy(data, data + n));
  expect_refused("element i+999 reads, through `to` and `from`", n, copy(data, data + n - 1));
  expect_refused("element i+1 reads", n, copy(data, data + 1));
  expect_parallel(n, copy(data + n, data));
  expect_refused("element i-999 reads", n, copy(data + n - 1, data));
}

TEST_F(Affine, InPlaceIsParallelButNotNoalias) {
  const auto twice = [](const int* from, int* to) {
    return [=](int i) {
      to[i] = from[i] + 1;
      to[i] += from[i];
    };
  };
  expect_parallel(n, twice(in.data(), out.data()));
  expect_parallel(n, twice(out.data(), out.data()));
}

TEST_F(Affine, TypesProveNothing) {
  const auto narrow = [](const int* from, int* to) {
    return [from, bytes = reinterpret_cast<char*>(to)](int i) { bytes[i] = char(from[i]); };
  };
  expect_parallel(n, narrow(in.data(), out.data()));
  expect_refused("through `bytes` and `from`", n, narrow(out.data(), out.data()));
}

TEST_F(Affine, StridesInterleave) {
  const auto odd_from = [&](int offset) {
    return [=, this](int i) { out[2 * i + 1] = out[2 * i + offset]; };
  };
  expect_parallel(n, odd_from(0));
  expect_parallel(n, odd_from(2));
  expect_refused("element i-1 reads", n, odd_from(3));
}

TEST_F(Affine, AStrideOfZeroCollides) {
  const auto strided = [&](int stride) { return [=, this](int i) { out[2 * n + stride * i] = i; }; };
  expect_parallel(n, strided(1));
  expect_parallel(n, strided(-2));
  expect_refused("writes, through `out`", n, strided(0));
}

TEST_F(Affine, AReversalNeedsRoomOfItsOwn) {
  const auto reverse = [&](int last) { return [=, this](int i) { out[last - i] = out[i]; }; };
  expect_parallel(n, reverse(2 * n - 1));
  expect_refused("pass `par`", n, reverse(n));
}

TEST_F(Affine, NeighboursShareAHalvedIndex) {
  expect_parallel(n, [&](int i) { out[i] = in[i / 2] + in[i % 7]; });
  expect_refused("through `out`", n, [&](int i) { out[i / 2] = i; });
  expect_refused("through `out`", n, [&](int i) { out[i >> 5] ^= 1 << (i & 15); });
}

TEST_F(Affine, ARemainderIsHarmlessUntilItWraps) {
  const auto ring = [&](int size) { return [=, this](int i) { out[i % size] = i; }; };
  expect_parallel(n, ring(n));
  expect_refused("through `out`", n, ring(n - 1));
}

TEST_F(Affine, AFlatIndexMayBeSplitAndJoined) {
  const auto joined = [&](int columns, int pitch) {
    return [=, this](int i) { out[i / columns * pitch + i % columns] = i; };
  };
  expect_refused("through `out`", n, joined(40, 39));
  expect_parallel(n, [&, columns = at_run_time(40)](int i) { out[i] = in[i % columns * 25 + i / columns]; });
}

TEST_F(Affine, BlocksOfBytesCountInFull) {
  const auto copy = [&](std::size_t bytes) {
    return [=, this](int i) { std::memcpy(&out[2 * i], &in[i], bytes); };
  };
  expect_parallel(n, copy(8));
  expect_refused("element i+1 writes", n, copy(9));
  const auto clear = [&](std::size_t bytes) { return [=, this](int i) { std::memset(&out[i], i, bytes); }; };
  expect_parallel(n, clear(4));
  expect_refused("element i+1 writes", n, clear(5));
}

TEST_F(Affine, EitherOfTwoPointersCounts) {
  const auto either = [&](int* even, int* odd) {
    return [=, this](int i) { (in[i] % 2 == 0 ? even : odd)[i] = i; };
  };
  expect_parallel(n, either(out.data(), other.data()));
  expect_refused("writes, through", n, either(out.data(), out.data() + 1));
}

TEST_F(Affine, TheDataMayChooseAmongVectors) {
  const auto route = [&](std::vector<int>& low, std::vector<int>& middle, std::vector<int>& high) {
    return [&](int i) { (index[i] < 10 ? low : index[i] < 40 ? middle : high)[i] = in[index[i]]; };
  };
  expect_parallel(n, route(out, other, out));
  expect_refused("through `high` and `in`", n, route(out, other, in));

  expect_parallel(n, [&](int i) {
    switch (index[i] % 4) {
      case 0: out[i] = i; break;
      case 1:
      case 2: other[i] = i; break;
      default: in[i] = i;
    }
  });
}

TEST_F(Affine, AnUnchosenPointerIsNotFollowed) {
  const auto* missing = at_run_time<const std::vector<int>*>(nullptr);
  expect_parallel(n, [&, missing](int i) { out[i] = (index[i] < 64 ? in : *missing)[i]; });
}

using Guards = ProofTest;

TEST_F(Guards, ATestOfTheIndexKeepsHalvesApart) {
  const auto shift = [&](int limit) {
    return [=, this](int i) {
      if (i < limit) out[i + n / 2] = out[i];
    };
  };
  expect_parallel(n, shift(n / 2));
  expect_refused("element i+500 reads", n, shift(n / 2 + 1));
}

TEST_F(Guards, OneElementMayWriteAFixedPlace) {
  expect_parallel(n, [&, chosen = at_run_time(17)](int i) {
    if (i == chosen) cell = in[i];
  });
  expect_refused("`cell`", n, [&, chosen = at_run_time(1)](int i) {
    if (i <= chosen) cell = in[i];
  });
  expect_refused("`cell`", n, [&](int i) {
    if (i == 17) cell = in[i];
    out[i] = cell;
  });
}

TEST_F(Guards, ACapturedFlagTurnsADependenceOff) {
  const auto sum = [&](bool running) {
    return [=, this](int i) {
      out[i + 1] = in[i];
      if (running) out[i + 1] += out[i];
    };
  };
  expect_parallel(n, sum(false));
  expect_refused("element i+1 reads", n, sum(true));
}

TEST_F(Guards, ATestOfTheDataExcludesNothing) {
  expect_refused("element i+1 reads", n, [&](int i) {
    if (in[i] > 0) out[i + 1] = out[i];
  });
}

TEST_F(Guards, ClampedNeighboursStayInTheirArray) {
  const auto smooth = [](int* data, int last) {
    return [=](int i) { data[n + i] = data[std::max(i - 1, 0)] + data[std::min(i + 1, last)]; };
  };
  expect_parallel(n, smooth(out.data(), n - 1));
  expect_refused("through `data`", n, smooth(out.data(), n));
}

using WrapAround = ProofTest;

TEST_F(WrapAround, AByteIndexRepeatsAfter256) {
  const auto wrapped = [&](int i) { out[std::uint8_t(i)] = i; };
  expect_parallel(256, wrapped);
  expect_refused("through `out`", 257, wrapped);
}

TEST_F(WrapAround, ASignedIndexGoesNegative) {
  const auto wrapped = [middle = out.data() + n](int i) { middle[std::int8_t(i)] = middle[i - 256]; };
  expect_parallel(128, wrapped);
  expect_refused("through `middle`", 200, wrapped);
}

TEST_F(WrapAround, AnUnsignedProductComesBackToZero) {
  const auto wrapped = [&](unsigned stride) {
    return [=, this](int i) {
      const unsigned at = unsigned(i) * stride;
      if (at < 4 * n) out[at] = i;
    };
  };
  expect_parallel(n, wrapped(3));
  expect_refused("through `out`", n, wrapped(1U << 30));
}

TEST_F(WrapAround, AnUnsignedTestExcludesWhatWrapsBelowZero) {
  const auto window = [&](unsigned size) {
    return [=, this](int i) {
      if (unsigned(i) - 100 < size) out[i + 200] = out[i];
    };
  };
  expect_parallel(n, window(200));
  expect_refused("element i+200 reads", n, window(201));
}

}  // namespace
}  // namespace lambdajit::test
