// Function pointers, std::function and virtual calls.
#include <functional>
#include <memory>

#include "tests/callees/callees_test.hpp"

namespace lambdajit::test {
namespace {

struct Shape {
  virtual ~Shape() = default;
  virtual int area(int scale) const = 0;
};
template <int Sides>
struct Polygon : Shape {
  int area(int by) const override { return Sides * side * by; }
  int side = Sides + 1;
};

int negated(int value) { return -value; }
int tripled(int value) { return 3 * value; }
int previous = 0;
int delayed(int value) { return std::exchange(previous, value); }

TEST_F(Callees, APointerMayChangeBetweenCalls) {
  int (*function)(int) = nullptr;
  const auto call = [&](int v) { return function(v); };
  for (int (*const target)(int) : {&negated, &tripled, &negated}) {
    function = target;
    expect_inlined(run(call));
  }
  function = &delayed;
  previous = in.back();
  expect_in_order(run(call), "previous");
  function = &tripled;
  expect_inlined(run(call));
}

TEST_F(Callees, AListOfFunctionsMayGrowAndShrink) {
  std::vector<std::function<int(int)>> stages;
  const auto pipeline = [&](int v) {
    for (const auto& stage : stages) v = stage(v);
    return v;
  };
  for (int k = 0; k < 3; ++k) stages.emplace_back([k](int v) { return 2 * v + k; });
  expect_inlined(run(pipeline));
  stages.emplace_back([wide = std::array{1, 2, 3, 4, 5, 6, 7, 8}](int v) { return v + wide[v & 7]; });
  expect_inlined(run(pipeline));
  stages.erase(stages.begin(), stages.begin() + 2);
  expect_inlined(run(pipeline));
}

TEST_F(Callees, AnEmptyFunctionStillThrows) {
  std::function<int(int)> function = [](int v) { return v + 1; };
  const auto call = [&](int v) { return function(v); };
  expect_inlined(run(call));
  function = nullptr;
  std::vector<int> out(in.size());
  observe(jit_on_cpu(), [&] {
    EXPECT_THROW(lambdajit::transform(in.begin(), in.end(), out.begin(), call), std::bad_function_call);
  });
}

TEST_F(Callees, AVirtualCallFollowsItsObject) {
  std::unique_ptr<Shape> shape;
  const auto area = [&](int v) { return shape->area(v); };
  shape = std::make_unique<Polygon<3>>();
  expect_inlined(run(area));
  shape = std::make_unique<Polygon<4>>();
  expect_inlined(run(area));
}

TEST_F(Callees, APointerToAMemberMayBeVirtualOrNot) {
  struct Square : Polygon<4> {
    int perimeter(int by) const { return 4 * side + by; }
  };
  const Square square;
  int (Square::*member)(int) const = &Square::perimeter;
  const auto call = [&](int v) { return (square.*member)(v); };
  expect_inlined(run(call));
  member = &Square::area;
  expect_inlined(run(call));
}

TEST_F(Callees, ObjectsOfAFewTypesGetASwitchWithAFallback) {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (const int v : in) {
    v % 3 == 0 ? shapes.emplace_back(std::make_unique<Polygon<3>>())
               : shapes.emplace_back(std::make_unique<Polygon<4>>());
  }
  const auto area = [](const std::unique_ptr<Shape>& shape) { return shape->area(2); };
  const auto check = [&] {
    std::vector<int> expected(shapes.size()), got(shapes.size());
    std::transform(shapes.begin(), shapes.end(), expected.begin(), area);
    expect_inlined(observe(jit_on_cpu(), [&] {
                     lambdajit::transform(std::execution::par, shapes.begin(), shapes.end(), got.begin(),
                                          area);
                   }).last_call());
    EXPECT_EQ(got, expected);
  };
  check();
  shapes[501] = std::make_unique<Polygon<5>>();
  check();
}

}  // namespace
}  // namespace lambdajit::test
