// Nests in each of their spellings, at sizes that no tile divides, beside the plain loops.
#include <gmock/gmock.h>

#include <lambdajit/algorithms/for_each_index.hpp>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Nests : public TracedTest {
 protected:
  static constexpr const char* packed = "with a packed panel";
  static constexpr const char* turned = "turned in registers";
  static constexpr int room = 30'000;

  // Runs `step(k)` for each k, and expects the bits of the plain loop in `c` and `d`. Gives the reason.
  template <class Step>
  std::string run(int count, Step step) {
    const std::vector<float> first_c = c, first_d = d;
    for (int k = 0; k < count; ++k) step(k);
    const std::vector<float> expected_c = c, expected_d = d;
    std::ranges::copy(first_c, c.begin()), std::ranges::copy(first_d, d.begin());
    const Event call = observe(jit_on_cpu(), [&] { lambdajit::for_each_index(count, step); }).last_call();
    EXPECT_TRUE(c == expected_c && d == expected_d) << call;
    return call.why;
  }

  const int rows = at_run_time(53), columns = at_run_time(75), depth = at_run_time(141);
  const std::vector<float> a = seeded_values(room, -1.0F, 1.0F, 1), b = seeded_values(room, -1.0F, 1.0F, 2);
  std::vector<float> c = seeded_values(room, -1.0F, 1.0F, 3), d = seeded_values(room, -1.0F, 1.0F, 4);
};

TEST_F(Nests, AProductFromAFlatIndex) {
  EXPECT_THAT(run(rows * columns - 7,
                  [&](int at) {
                    float sum = 0;
                    for (int k = 0; k < depth; ++k)
                      sum += a[at / columns * depth + k] * b[k * columns + at % columns];
                    c[at] = sum;
                  }),
              HasSubstr(packed));
}

TEST_F(Nests, AProductWithATransposedOperandFromALoop) {
  EXPECT_THAT(run(rows,
                  [&](int i) {
                    for (int j = 0; j < columns; ++j) {
                      float sum = 0;
                      for (int k = 0; k < depth; ++k) sum += a[i * depth + k] * b[j * depth + k];
                      c[i * columns + j] = sum;
                    }
                  }),
              HasSubstr(packed));
}

TEST_F(Nests, AnUpdateInPlaceWithTheColumnsInnermost) {
  EXPECT_THAT(run(rows,
                  [&](int i) {
                    for (int j = 0; j < columns; ++j) c[i * columns + j] *= 0.5F;
                    for (int k = 0; k < depth; ++k) {
                      for (int j = 0; j < columns; ++j)
                        c[i * columns + j] += a[i * depth + k] * b[k * columns + j];
                    }
                  }),
              HasSubstr(packed));
}

TEST_F(Nests, BothTriangles) {
  const auto entry = [&](int i, int j) {
    for (int k = 0; k < depth; ++k) c[i * columns + j] += a[i * depth + k] * a[j * depth + k];
  };
  EXPECT_THAT(run(columns,
                  [&](int i) {
                    for (int j = 0; j <= i; ++j) entry(i, j);
                  }),
              HasSubstr(packed));
  EXPECT_THAT(run(columns,
                  [&](int i) {
                    for (int j = i + 1; j < columns; ++j) entry(i, j);
                  }),
              HasSubstr(packed));
}

TEST_F(Nests, BatchesFromAFlatIndexAndFromTwoLoops) {
  const int side = at_run_time(21);
  const auto entry = [&](int batch, int i, int j) {
    float least = 9;
    for (int k = 0; k < depth; ++k)
      least = std::min(least, a[(batch * side + i) * depth + k] + b[(batch * depth + k) * side + j]);
    c[(batch * side + i) * side + j] = least;
  };
  EXPECT_THAT(run(5 * side * side, [&](int at) { entry(at / (side * side), at / side % side, at % side); }),
              HasSubstr(packed));
  EXPECT_THAT(run(5,
                  [&](int batch) {
                    for (int i = 0; i < side; ++i) {
                      for (int j = 0; j < side; ++j) entry(batch, i, j);
                    }
                  }),
              HasSubstr(packed));
}

TEST_F(Nests, ALongWindowGetsItsLanesAlongTheRow) {
  EXPECT_THAT(run(rows,
                  [&](int i) {
                    for (int j = 0; j < columns; ++j) {
                      float sum = 0;
                      for (int k = 0; k < depth; ++k) sum += a[i * 2 * depth + j + k] * b[k];
                      c[i * columns + j] = sum;
                    }
                  }),
              HasSubstr("in strips of"));
}

TEST_F(Nests, TransposesThatReadOrWriteAlongColumns) {
  EXPECT_THAT(run(rows * columns, [&](int at) { c[at] = a[at % columns * rows + at / columns]; }),
              HasSubstr(turned));
  EXPECT_THAT(run(rows,
                  [&](int i) {
                    for (int j = 0; j < columns; ++j) {
                      c[i * columns + j] += d[j * rows + i];
                      d[j * rows + i] += 1;
                    }
                  }),
              HasSubstr(turned));
}

TEST_F(Nests, ColumnsThatDependOnEachOtherKeepTheirOrder) {
  const auto dot = [&](int i, int j) {
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += a[i * depth + k] * b[k * columns + j];
    return sum;
  };
  const auto in_each_row = [&](auto row) { EXPECT_THAT(run(rows, row), Not(HasSubstr("as a nest"))); };
  in_each_row([&](int i) {
    for (int j = 0; j < columns - 1; ++j) c[i * columns + j] = dot(i, j) + c[i * columns + j + 1];
  });
  in_each_row([&](int i) {
    float running = 0;
    for (int j = 0; j < columns; ++j) c[i * columns + j] = running += dot(i, j);
  });
  in_each_row([&](int i) {
    for (int j = 0; j < columns; ++j) c[i * columns + j] = dot(i, j);
    for (int j = 0; j < columns; ++j) d[i * columns + j] = c[i * columns + columns - 1 - j];
  });
  in_each_row([&](int i) {
    for (int j = 0; j < columns; ++j) c[i * columns + j] = dot(i, j);
    for (int j = 0; j < columns - 9; ++j) c[i * columns + j] += 1;
  });
}

}  // namespace
}  // namespace lambdajit::test
