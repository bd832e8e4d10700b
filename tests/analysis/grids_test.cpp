// Coordinates that come from a flat index by `/` and `%`.
#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

using Grids = ProofTest;

TEST_F(Grids, RowsMustNotBeLongerThanTheirPitch) {
  int columns = 38;
  const int pitch = at_run_time(40);
  const auto interior = [&](int k) { out[(1 + k / columns) * pitch + 1 + k % columns] = in[k]; };
  expect_parallel(38 * 20, interior);
  columns = 40;
  expect_parallel(777, interior);
  columns = 41;
  expect_refused("through `out`", 777, interior);
}

TEST_F(Grids, ATransposeMustNotBeInPlace) {
  const int side = at_run_time(30);
  int* to = out.data();
  const auto transpose = [&](int k) { to[k % side * side + k / side] = in[k]; };
  expect_parallel(side * side, transpose);
  expect_refused("through `to`", side * side + 1, transpose);
  to = in.data();
  expect_refused("through `to` and `in`", side * side, transpose);
}

TEST_F(Grids, InPlaceAnElementReadsOnlyItself) {
  const int columns = at_run_time(17);
  int offset = 0;
  const auto update = [&](int k) {
    const int row = k / columns;
    const int at = row * 64 + (k - row * columns);
    out[at] += out[at + offset];
  };
  expect_parallel(500, update);
  offset = 17;  // In the gap between rows.
  expect_parallel(500, update);
  offset = 16;
  expect_refused("through `out`", 500, update);
  offset = 64;
  expect_refused("through `out`", 500, update);
}

TEST_F(Grids, ThreeCoordinatesAndAChannel) {
  const unsigned nx = at_run_time(6U);
  const unsigned ny = at_run_time(5U);
  unsigned plane = 3 * 8 * 5;
  const auto fill = [&](int k) {
    const unsigned x = unsigned(k) % nx, y = unsigned(k) / nx % ny, z = unsigned(k) / (nx * ny);
    for (unsigned channel = 0; channel < 3; ++channel) out[z * plane + (y * 8 + x) * 3 + channel] = k;
  };
  expect_parallel(600, fill);
  plane = 3 * (8 * 4 + 6);
  expect_parallel(600, fill);
  --plane;
  expect_refused("through `out`", 600, fill);
}

TEST_F(Grids, ShiftsAndMasksAreDivisions) {
  int pitch = 33;
  const auto fill = [&](int k) { out[(k >> 5) * pitch + (k & 31)] = k; };
  expect_parallel(n, fill);
  pitch = 31;
  expect_refused("through `out`", n, fill);
}

TEST_F(Grids, ACoordinateThatIsLeftOutCollides) {
  const int columns = at_run_time(25);
  const auto by_column = [&](int k) { out[k % columns] += k; };
  expect_parallel(columns, by_column);
  expect_refused("through `out`", columns + 1, by_column);
  expect_refused("through `out`", 100, [&](int k) { out[k / columns] += k; });
}

}  // namespace
}  // namespace lambdajit::test
