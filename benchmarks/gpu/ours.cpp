// The same source serves host memory, GPU memory and the reference on the CPU.
#include <atomic>
#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <span>

#include "contender.hpp"

namespace {

using lambdajit::counting_iterator;
using std::execution::par_unseq;

template <class T>
std::span<T> range(void* array, const Problem& p) {
  return {static_cast<T*>(array), std::size_t(p.n)};
}

double triad(const Problem& p) {
  lambdajit::transform(par_unseq, range<float>(p.first, p), range<float>(p.second, p),
                       static_cast<float*>(p.output),
                       [factor = p.factor](float x, float y) { return x + factor * y; });
  return 0;
}

double sum(const Problem& p) {
  const auto* in = static_cast<std::uint32_t*>(p.first);
  return lambdajit::reduce(par_unseq, in, in + p.n);
}

double dot(const Problem& p) {
  const auto *x = static_cast<double*>(p.first), *y = static_cast<double*>(p.second);
  return lambdajit::transform_reduce(par_unseq, x, x + p.n, y, 0.0);
}

double fir(const Problem& p) {
  const std::span taps(p.terms, p.term_count);
  lambdajit::transform(par_unseq, range<float>(p.first, p), static_cast<float*>(p.output),
                       [taps](const float& first) {
                         float sum = 0;
                         for (std::size_t k = 0; k < taps.size(); ++k) sum += taps[k] * (&first)[k];
                         return sum;
                       });
  return 0;
}

double polynomial(const Problem& p) {
  const std::span coefficients(p.terms, p.term_count);
  lambdajit::transform(par_unseq, range<float>(p.first, p), static_cast<float*>(p.output),
                       [coefficients](float x) {
                         float value = 0;
                         for (const float coefficient : coefficients) value = value * x + coefficient;
                         return value;
                       });
  return 0;
}

double nbody(const Problem& p) {
  const std::span bodies = range<Body>(p.first, p);
  lambdajit::transform(par_unseq, bodies, static_cast<float*>(p.output), [bodies](const Body& body) {
    float sum = 0;
    for (const Body& other : bodies) sum += pull_on(body, other);
    return sum;
  });
  return 0;
}

double option_price(const Problem& p) {
  lambdajit::transform(
      par_unseq, range<float>(p.first, p), range<float>(p.second, p), static_cast<float*>(p.output),
      [volatility = p.factor](float spot, float years) { return call_price(spot, years, volatility); });
  return 0;
}

template <class T>
double scan(const Problem& p) {
  const auto* in = static_cast<T*>(p.first);
  lambdajit::inclusive_scan(par_unseq, in, in + p.n, static_cast<T*>(p.output));
  return 0;
}

double select_low(const Problem& p) {
  auto* out = static_cast<float*>(p.output);
  const auto is_low = [limit = p.factor](float x) { return x < limit; };
  return double(lambdajit::copy_if(par_unseq, range<float>(p.first, p), out, is_low) - out);
}

double sort_keys(const Problem& p) {
  lambdajit::sort(par_unseq, range<std::uint32_t>(p.output, p));
  return 0;
}

double sort_records(const Problem& p) {
  lambdajit::stable_sort(par_unseq, range<Keyed>(p.output, p),
                         [](const Keyed& a, const Keyed& b) { return a.key < b.key; });
  return 0;
}

double solver(const Problem& p) {
  const auto* right_side = static_cast<float*>(p.first);
  float *guess = static_cast<float*>(p.output), *next = static_cast<float*>(p.second);
  double changes = 0;
  lambdajit::region([&] {
    for (int step = 0; step < p.steps; ++step, std::swap(guess, next)) {
      lambdajit::transform(par_unseq, counting_iterator(0), counting_iterator(p.n), next,
                           [=, n = p.n](int i) { return relax(right_side, guess, i, n); });
      changes += lambdajit::transform_reduce(par_unseq, guess, guess + p.n, next, 0.0, std::plus(),
                                             [](float a, float b) { return squared_change(a, b); });
    }
  });
  return changes;
}

double stencil(const Problem& p) {
  lambdajit::stencil(par_unseq, lambdajit::grid(static_cast<float*>(p.first), p.n, p.n),
                     lambdajit::grid(static_cast<float*>(p.output), p.n, p.n), lambdajit::boundary::clamp,
                     [](auto at) { return smooth(at(0, 0), at(-1, 0), at(1, 0), at(0, -1), at(0, 1)); });
  return 0;
}

double stencil_3d(const Problem& p) {
  lambdajit::stencil(par_unseq, lambdajit::grid(static_cast<float*>(p.first), p.n, p.n, p.n),
                     lambdajit::grid(static_cast<float*>(p.output), p.n, p.n, p.n),
                     lambdajit::boundary::clamp, [](auto at) {
                       return diffuse(at(0, 0, 0), at(-1, 0, 0), at(1, 0, 0), at(0, -1, 0), at(0, 1, 0),
                                      at(0, 0, -1), at(0, 0, 1));
                     });
  return 0;
}

double matrix_product(const Problem& p) {
  const auto *a = static_cast<float*>(p.first), *b = static_cast<float*>(p.second);
  lambdajit::transform(par_unseq, counting_iterator(0), counting_iterator(p.n * p.n),
                       static_cast<float*>(p.output), [=, n = p.n](int i) {
                         const int row = i / n, column = i % n;
                         float sum = 0;
                         for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
                         return sum;
                       });
  return 0;
}

double row_dots(const Problem& p) {
  const auto *matrix = static_cast<float*>(p.first), *x = static_cast<float*>(p.second);
  lambdajit::transform(par_unseq, counting_iterator(0), counting_iterator(p.n), static_cast<float*>(p.output),
                       [=, n = p.n](int row) {
                         float sum = 0;
                         for (int k = 0; k < n; ++k) sum += matrix[row * n + k] * x[k];
                         return sum;
                       });
  return 0;
}

double histogram(const Problem& p) {
  const std::span counts(static_cast<int*>(p.output), bins);
  lambdajit::fill(par_unseq, counts, 0);
  lambdajit::for_each(std::execution::par, range<int>(p.first, p), [counts](int bin) {
    std::atomic_ref(counts[bin]).fetch_add(1, std::memory_order_relaxed);
  });
  return 0;
}

}  // namespace

const Contender with_lambdajit{triad,
                               sum,
                               dot,
                               scan<std::uint32_t>,
                               scan<std::uint64_t>,
                               select_low,
                               sort_keys,
                               sort_records,
                               stencil,
                               stencil_3d,
                               matrix_product,
                               row_dots,
                               histogram,
                               fir,
                               polynomial,
                               nbody,
                               option_price,
                               solver};
