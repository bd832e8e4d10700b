// Small structs that the calling convention packs into one value.
#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

class Fields : public RuntimeTest {
 protected:
  // Expects the `packed` type in the embedded code, and vector loads in the optimised code.
  void expect_split(const char* packed, const std::function<void()>& code) {
    const TemporaryFolder dump;
    options given = jit_on_cpu();
    given.dump = dump.path();
    EXPECT_EQ(how(observe(given, code).last_call()), "cpu jit");
    std::string embedded, optimised;
    for (const std::string& file : files_in(dump.path())) {
      if (file.ends_with(".ll")) (file.ends_with(".embedded.ll") ? embedded : optimised) = read_file(file);
    }
    EXPECT_THAT(embedded, HasSubstr(packed));
    EXPECT_THAT(optimised, testing::ContainsRegex("load <(4|8|[0-9][0-9]+) x "));
    EXPECT_THAT(optimised, Not(HasSubstr("load i24")));
  }
};

TEST_F(Fields, APixelByValue) {
  using Pixel = std::array<std::uint8_t, 3>;
  std::vector<Pixel> pixels(n), expected(n);
  for (int k = 0; k < n; ++k) pixels[k] = {std::uint8_t(in[k]), std::uint8_t(k), std::uint8_t(in[k] / 8)};
  const auto mix = [](Pixel p) { return Pixel{p[2], std::uint8_t(p[0] + p[1]), std::uint8_t(p[0] / 3)}; };
  std::transform(pixels.begin(), pixels.end(), expected.begin(), mix);
  expect_split("i24", [&] { lambdajit::transform(pixels.begin(), pixels.end(), pixels.begin(), mix); });
  EXPECT_EQ(pixels, expected);
}

TEST_F(Fields, ASumOfPoints) {
  struct Point {
    float x, y;
  };
  std::vector<Point> points;
  for (const int v : in) points.push_back({float(v), 2});
  Point sum{};
  expect_split("<2 x float>", [&] {
    sum = lambdajit::reduce(policy::par, points.begin(), points.end(), Point{1, 3},
                            [](Point a, Point b) { return Point{a.x + b.x, a.y + b.y}; });
  });
  EXPECT_EQ(sum.x, std::reduce(in.begin(), in.end(), 1));
  EXPECT_EQ(sum.y, 2 * n + 3);
}

}  // namespace
}  // namespace lambdajit::test
