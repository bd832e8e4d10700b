// Solves A x = b by conjugate gradients, for a banded matrix whose bands are known only at run time.
//
// The solver is written with a few small vector functions, as a textbook has it. The region fuses the six
// calls of an iteration into three passes. LAMBDAJIT_LOG=summary shows them.
#include <cmath>
#include <cstdio>
#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <utility>
#include <vector>

namespace {

using std::execution::par_unseq;
using Vector = std::vector<double>;

// Symmetric, with `bands[k]` on the two diagonals at distance k from the main one.
struct BandedMatrix {
  Vector bands;
};

void multiply(const BandedMatrix& matrix, const Vector& x, Vector& product) {
  const int n = int(x.size());
  lambdajit::for_each_index(par_unseq, n, [&](int i) {
    double sum = matrix.bands[0] * x[i];
    for (int k = 1; k < std::ssize(matrix.bands); ++k)
      sum += matrix.bands[k] * ((i - k >= 0 ? x[i - k] : 0) + (i + k < n ? x[i + k] : 0));
    product[i] = sum;
  });
}

// sum = x + scale * y
void add_scaled(const Vector& x, double scale, const Vector& y, Vector& sum) {
  lambdajit::transform(par_unseq, x.begin(), x.end(), y.begin(), sum.begin(),
                       [scale](double a, double b) { return a + scale * b; });
}

double dot(const Vector& x, const Vector& y) {
  return lambdajit::transform_reduce(par_unseq, x.begin(), x.end(), y.begin(), 0.0);
}

// Starts from an `x` of zeros, and gives the number of iterations.
int solve(const BandedMatrix& matrix, const Vector& b, Vector& x) {
  // Declared outside the region, because arrays must live until its end.
  Vector residual = b, direction = b, product(b.size());
  return lambdajit::region([&] {
    double norm = dot(residual, residual);
    const double goal = 1e-20 * norm;
    int iterations = 0;
    for (; norm > goal; ++iterations) {
      multiply(matrix, direction, product);
      const double step = norm / dot(direction, product);
      add_scaled(x, step, direction, x);
      add_scaled(residual, -step, product, residual);
      const double last_norm = std::exchange(norm, dot(residual, residual));
      add_scaled(residual, norm / last_norm, direction, direction);
    }
    return iterations;
  });
}

}  // namespace

int main() {
  constexpr int n = 1 << 20;
  const BandedMatrix matrix{{4.0, -1.0, -0.5, -0.25}};
  Vector wanted(n), b(n), x(n);
  for (int i = 0; i < n; ++i) wanted[i] = std::sin(1e-6 * i * i);
  multiply(matrix, wanted, b);

  const int iterations = solve(matrix, b, x);
  add_scaled(x, -1, wanted, x);
  const double error = std::sqrt(dot(x, x) / dot(wanted, wanted));
  std::printf("%s after %d iterations, with a relative error of %.1e\n",
              error < 1e-8 ? "Converged" : "Failed", iterations, error);
  return error < 1e-8 ? 0 : 1;
}
