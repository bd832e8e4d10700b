// Chains of calls to a small library of vector functions. Ours are in a region; the peer makes them one by
// one. Each `time_` function takes the code that solves its problem, so that rivals share the data and the
// check.
#include "../contender.hpp"

namespace fusion {

using Vector = std::vector<float>;

#ifdef BENCHMARK_PEER
auto region(auto body) { return body(); }
void discard(const Vector&) {}
#else
using lambdajit::discard;
using lambdajit::region;
#endif

[[gnu::noinline]] void multiply(const Vector& x, const Vector& y, Vector& out) {
  contender::transform(par_unseq, x.begin(), x.end(), y.begin(), out.begin(), std::multiplies());
}

[[gnu::noinline]] void add_scaled(const Vector& x, float scale, const Vector& y, Vector& out) {
  contender::transform(par_unseq, x.begin(), x.end(), y.begin(), out.begin(),
                       [scale](float a, float b) { return a + scale * b; });
}

[[gnu::noinline]] void take_root(Vector& x) {
  contender::for_each(par_unseq, x.begin(), x.end(), [](float& value) { value = std::sqrt(value); });
}

[[gnu::noinline]] double dot(const Vector& x, const Vector& y) {
  return contender::transform_reduce(par_unseq, x.begin(), x.end(), y.begin(), 0.0, std::plus(),
                                     [](float a, float b) { return double(a) * b; });
}

// `first` and `second` are scratch.
struct Arrays {
  Vector x = random_vector<float>(beyond_cache, 0, 1), y = random_vector<float>(x.size(), 0, 1, 2);
  Vector out = Vector(x.size()), first = out, second = out;
};

// out = sqrt(x² + y²)
void time_magnitudes(benchmark::State& state, auto solve) {
  Arrays a;
  time_calls(state, [&] { solve(a); });
  require_each(a.out, [&](std::size_t i) { return std::sqrt(a.x[i] * a.x[i] + a.y[i] * a.y[i]); });
}

// out = x - y / 2, and the sum of its squares: the step of a solver that updates the residual.
void time_residual(benchmark::State& state, auto solve) {
  Arrays a;
  double norm = 0, expected = 0;
  time_calls(state, [&] { norm = solve(a); });
  require_each(a.out, [&](std::size_t i) { return a.x[i] - a.y[i] / 2; });
  for (const float value : a.out) expected += double(value) * value;
  require(agree(norm, expected));
}

}  // namespace fusion

CASE(fused_maps) {
  using namespace fusion;
  time_magnitudes(state, [](Arrays& a) {
    region([&] {
      multiply(a.x, a.x, a.first);
      multiply(a.y, a.y, a.second);
      add_scaled(a.first, 1, a.second, a.out);
      take_root(a.out);
      discard(a.first);
      discard(a.second);
    });
  });
}

RIVAL(fused_maps, one_lambda) {
  fusion::time_magnitudes(state, [](fusion::Arrays& a) {
    contender::transform(par_unseq, a.x.begin(), a.x.end(), a.y.begin(), a.out.begin(),
                         [](float x, float y) { return std::sqrt(x * x + y * y); });
  });
}

CASE(fused_reduce) {
  using namespace fusion;
  time_residual(state, [](Arrays& a) {
    return region([&] {
      add_scaled(a.x, -0.5F, a.y, a.out);
      return dot(a.out, a.out);
    });
  });
}

RIVAL(fused_reduce, one_lambda) {
  fusion::time_residual(state, [](fusion::Arrays& a) {
    return contender::transform_reduce(par_unseq, Counter(0), Counter(int(a.x.size())), 0.0, std::plus(),
                                       [x = a.x.data(), y = a.y.data(), out = a.out.data()](int i) {
                                         const float value = out[i] = x[i] - 0.5F * y[i];
                                         return double(value) * value;
                                       });
  });
}
