// Heat spreads through a square plate whose edges are held at zero.
//
// Each time step is one stencil. In the region, many steps share one trip through memory on the CPU, and on a
// GPU the plate is copied there once and back once.
#include <cmath>
#include <cstdio>
#include <lambdajit/lambdajit.hpp>
#include <numbers>
#include <vector>

namespace {

constexpr int side = 1023;
constexpr int steps = 400;
constexpr double rate = 0.2;  // The diffusivity times the time step, over the spacing squared. At most 0.25.

void take_step(const std::vector<double>& now, std::vector<double>& next) {
  lambdajit::stencil(
      lambdajit::grid(now, side, side), lambdajit::grid(next, side, side), lambdajit::boundary::constant(0.0),
      [](auto at) { return at(0, 0) + rate * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0)); });
}

}  // namespace

int main() {
  // This wave keeps its shape and decays at a known rate.
  const double wave_number = 15 * std::numbers::pi / (side + 1);
  std::vector<double> plate, next(side * side);
  for (int y = 1; y <= side; ++y) {
    for (int x = 1; x <= side; ++x) plate.push_back(std::sin(wave_number * y) * std::sin(wave_number * x));
  }

  lambdajit::region([&] {
    for (int step = 0; step < steps; ++step) {
      take_step(plate, next);
      plate.swap(next);
    }
    lambdajit::discard(next);
  });

  const double centre = plate[plate.size() / 2];
  const double exact = std::exp(-2 * rate * wave_number * wave_number * steps);
  std::printf("After %d steps the centre is at %.4f; the exact solution is %.4f\n", steps, centre, exact);
  return std::abs(centre - exact) < 1e-4 ? 0 : 1;
}
