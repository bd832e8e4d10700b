// Loops inside an element: rows, columns, and where their trip counts come from.
#include <cstdint>

#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Loops = ProofTest;

TEST_F(Loops, RowsMustNotBeLongerThanTheirPitch) {
  int columns = 40;
  const int pitch = at_run_time(40);
  const auto fill_row = [&](int row) {
    for (int k = 0; k < columns; ++k) out[row * pitch + k] = row;
  };
  expect_parallel(50, fill_row);
  columns = 41;
  expect_refused("element i writes what element i+1 writes, through `out`", 50, fill_row);
  columns = -1;
  expect_parallel(50, fill_row);
}

TEST_F(Loops, ColumnsInterleaveUpToThePitch) {
  const auto running_sum = [&, rows = at_run_time(30), pitch = at_run_time(40)](int column) {
    for (int row = 1; row < rows; ++row) out[row * pitch + column] += out[(row - 1) * pitch + column];
  };
  expect_parallel(40, running_sum);
  expect_refused("through `out`", 41, running_sum);
}

TEST_F(Loops, PlanesNestTwoLoops) {
  const auto fill_plane = [&](int plane_pitch) {
    return [=, this, rows = at_run_time(6), columns = at_run_time(7)](int plane) {
      for (int y = 0; y < rows; ++y) {
        for (int x = 0; x < columns; ++x) out[plane * plane_pitch + y * columns + x] = plane;
      }
    };
  };
  expect_parallel(20, fill_plane(42));
  expect_refused("what another writes, through `out`", 20, fill_plane(41));
}

TEST_F(Loops, PointersAndDownwardCountsAreBoundedToo) {
  const auto by_pointer = [&](int length) {
    return [=, this](int row) {
      for (int *at = &out[row * 10], *end = at + length; at != end; ++at) *at += row;
    };
  };
  expect_parallel(100, by_pointer(10));
  expect_refused("element i+1", 100, by_pointer(11));

  const auto downward = [&](std::size_t length) {
    return [=, this](int row) {
      for (std::size_t k = length; k-- > 0;) out[row * 10 + k] += row;
    };
  };
  expect_parallel(100, downward(10));
  expect_parallel(100, downward(0));
  expect_refused("element i+1", 100, downward(11));
}

TEST_F(Loops, ADoLoopRunsOnceEvenForZero) {
  expect_refused("through `out`", n, [&, length = at_run_time(0)](int i) {
    int k = 0;
    do {
      out[i + 1 + k] = out[i];
    } while (++k < length);
  });
}

TEST_F(Loops, ATriangleIsBoundedByItsLongestRow) {
  const auto triangle = [&](int row) {
    for (int k = 0; k <= row; ++k) out[row * 40 + k] += in[k];
  };
  expect_parallel(40, triangle);
  expect_refused("through `out`", 42, triangle);
}

TEST_F(Loops, AnEarlyExitKeepsTheLimit) {
  const auto until_large = [&](int limit) {
    return [=, this](int row) {
      for (int k = 0; k < limit && in[row + k] < 900; ++k) out[row * 10 + k] = row;
    };
  };
  expect_parallel(100, until_large(10));
  expect_refused("element i+1 writes", 100, until_large(11));
}

TEST_F(Loops, TheCounterAfterALoopIsOnePastTheEnd) {
  const auto mark_first_large = [&](int limit) {
    return [=, this](int row) {
      int k = 0;
      while (k < limit && in[row + k] < 900) ++k;
      out[row * 10 + k] = row;
    };
  };
  expect_parallel(100, mark_first_large(9));
  expect_refused("through `out`", 100, mark_first_large(10));
}

TEST_F(Loops, ALengthFromTheDataHasNoBound) {
  expect_refused("at an index with no known bound", 100, [&, to = out.data()](int row) {
    for (int k = 0; k < index[row]; ++k) to[row * 10 + k] = row;
  });
}

TEST_F(Loops, AWindowReachesItsRadius) {
  const auto blur = [](int* data, int radius) {
    return [=](int i) {
      int sum = 0;
      for (int k = -radius; k <= radius; ++k) sum += data[10 + i + k];
      data[n + 13 + i] = sum;
    };
  };
  expect_parallel(n, blur(out.data(), 3));
  expect_refused("through `data`", n, blur(out.data(), 4));
}

TEST_F(Loops, ALoopThatOnlyAnExceptionEndsIsStillEntered) {
  void (*stop)(std::size_t) = at_run_time(+[](std::size_t k) {
    if (k == 200) throw 200;
  });
  expect_refused("may throw", n, [=, this, limit = at_run_time(SIZE_MAX)](int i) {
    out[i] = i;
    for (std::size_t k = 0; k < limit; ++k) {
      if (k > 100) stop(k);
    }
  });
}

TEST_F(Loops, AnUpperTriangleKeepsToItsRows) {
  const auto triangle = [&](int pitch, int end, int lead) {
    return [=, this](int i) {
      for (int j = i + lead; j < end; ++j) out[100 + i * pitch + j] += in[100 + j];
    };
  };
  expect_parallel(40, triangle(40, 40, 1));
  expect_parallel(50, triangle(40, 40, 0));
  expect_refused("`out`", 40, triangle(40, 43, 1));
  expect_refused("`out`", 40, triangle(40, 40, -2));
  // These rows all have one length, and each ends in the next.
  expect_refused("`out`", 40, [&, length = at_run_time(42)](int i) {
    for (int j = i; j < i + length; ++j) out[i * 40 + j] += in[j];
  });
}

}  // namespace
}  // namespace lambdajit::test
