// Conjugate gradients in plain standard C++, built with `--stdpar`. It prints two cells of a table: the
// milliseconds of an iteration, and how far the solution is off.
//   unmodified_solver UNKNOWNS
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <execution>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

namespace {

using Vector = std::vector<double>;
using std::execution::par_unseq;

// By the tridiagonal matrix (-1, 2.5, -1).
void multiply(const std::vector<int>& rows, const Vector& x, Vector& y) {
  std::transform(par_unseq, rows.begin(), rows.end(), y.begin(), [&x, last = rows.back()](int i) {
    return 2.5 * x[i] - (i > 0 ? x[i - 1] : 0) - (i < last ? x[i + 1] : 0);
  });
}

double dot(const Vector& x, const Vector& y) {
  return std::transform_reduce(par_unseq, x.begin(), x.end(), y.begin(), 0.0);
}

void add_scaled(const Vector& x, double factor, const Vector& y, Vector& sum) {
  std::transform(par_unseq, x.begin(), x.end(), y.begin(), sum.begin(),
                 [factor](double a, double b) { return a + factor * b; });
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<int> rows(argc > 1 ? std::stoi(argv[1]) : 1 << 22);
  std::iota(rows.begin(), rows.end(), 0);
  Vector truth(rows.size()), x = truth, residual = truth, product = truth;
  for (const int i : rows) truth[i] = i % 7 + i % 11;
  multiply(rows, truth, residual);
  Vector direction = residual;

  std::vector<double> times;
  for (double norm = dot(residual, residual); times.size() < 40;) {
    const auto start = std::chrono::steady_clock::now();
    multiply(rows, direction, product);
    const double length = norm / dot(direction, product);
    add_scaled(x, length, direction, x);
    add_scaled(residual, -length, product, residual);
    const double before = std::exchange(norm, dot(residual, residual));
    add_scaled(residual, norm / before, direction, direction);
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }

  double error = 0;
  for (const int i : rows) error += std::abs(x[i] - truth[i]) / double(rows.size());
  std::ranges::sort(times);
  std::printf("%.4g | %.1e", times[times.size() / 2], error);
  return error < 1e-8 ? 0 : 1;
}
