// The calls of ours.cpp, in Thrust. Its temporary storage is kept between calls, as ours is.
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <map>

#include "peers.cuh"

namespace {

class Pool {
 public:
  using value_type = char;

  char* allocate(std::ptrdiff_t size) {
    if (auto spare = spare_.extract(size)) return spare.mapped();
    char* memory = nullptr;
    check(cudaMalloc(&memory, size));
    return memory;
  }
  void deallocate(char* memory, std::size_t size) { spare_.emplace(size, memory); }

 private:
  std::multimap<std::size_t, char*> spare_;
};

auto on_gpu() {
  static Pool pool;
  return thrust::cuda::par_nosync(pool);
}

float* floats(void* array) { return static_cast<float*>(array); }

template <class Function>
double map_indices(int n, float* out, Function function) {
  const thrust::counting_iterator<int> zero(0);
  thrust::transform(on_gpu(), zero, zero + n, out, function);
  return finish();
}

template <class Function>
double map_pairs(const Problem& p, Function function) {
  thrust::transform(on_gpu(), floats(p.first), floats(p.first) + p.n, floats(p.second), floats(p.output),
                    function);
  return finish();
}

double triad(const Problem& p) {
  const float factor = p.factor;
  return map_pairs(p, [=] ANYWHERE(float x, float y) { return x + factor * y; });
}

double dot(const Problem& p) {
  const auto *x = static_cast<double*>(p.first), *y = static_cast<double*>(p.second);
  return thrust::inner_product(on_gpu(), x, x + p.n, y, 0.0);
}

double fir(const Problem& p) {
  const float* in = floats(p.first);
  const Terms taps(p);
  return map_indices(p.n, floats(p.output), [=] ANYWHERE(int i) {
    float sum = 0;
    for (int k = 0; k < taps.count; ++k) sum += taps.values[k] * in[i + k];
    return sum;
  });
}

double polynomial(const Problem& p) {
  const Terms coefficients(p);
  thrust::transform(on_gpu(), floats(p.first), floats(p.first) + p.n, floats(p.output),
                    [=] ANYWHERE(float x) {
                      float value = 0;
                      for (int k = 0; k < coefficients.count; ++k) value = value * x + coefficients.values[k];
                      return value;
                    });
  return finish();
}

double nbody(const Problem& p) {
  const auto* bodies = static_cast<Body*>(p.first);
  const int n = p.n;
  return map_indices(p.n, floats(p.output), [=] ANYWHERE(int i) {
    const Body body = bodies[i];
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += pull_on(body, bodies[k]);
    return sum;
  });
}

double option_price(const Problem& p) {
  const float volatility = p.factor;
  return map_pairs(p, [=] ANYWHERE(float spot, float years) { return call_price(spot, years, volatility); });
}

double scan(const Problem& p) {
  const auto* in = static_cast<std::uint32_t*>(p.first);
  thrust::inclusive_scan(on_gpu(), in, in + p.n, static_cast<std::uint32_t*>(p.output));
  return finish();
}

double select_low(const Problem& p) {
  const float limit = p.factor;
  const float* end = thrust::copy_if(on_gpu(), floats(p.first), floats(p.first) + p.n, floats(p.output),
                                     [=] ANYWHERE(float x) { return x < limit; });
  finish();
  return double(end - floats(p.output));
}

double sort(const Problem& p) {
  auto* records = static_cast<Keyed*>(p.output);
  thrust::stable_sort(on_gpu(), records, records + p.n,
                      [] ANYWHERE(const Keyed& a, const Keyed& b) { return a.key < b.key; });
  return finish();
}

double solver(const Problem& p) {
  const float* right_side = floats(p.first);
  const int n = p.n;
  float *guess = floats(p.output), *next = floats(p.second);
  const thrust::counting_iterator<int> zero(0);
  double changes = 0;
  for (int step = 0; step < p.steps; ++step, std::swap(guess, next)) {
    thrust::transform(on_gpu(), zero, zero + p.n, next,
                      [=] ANYWHERE(int i) { return relax(right_side, guess, i, n); });
    changes += thrust::inner_product(on_gpu(), guess, guess + p.n, next, 0.0, cuda::std::plus<double>(),
                                     [] ANYWHERE(float a, float b) { return squared_change(a, b); });
  }
  return changes;
}

double stencil(const Problem& p) {
  const float* in = floats(p.first);
  const int side = p.n;
  return map_indices(p.n * p.n, floats(p.output), [=] ANYWHERE(int i) {
    const int y = i / side, x = i % side;
    return smooth(in[i], in[y > 0 ? i - side : i], in[y + 1 < side ? i + side : i], in[x > 0 ? i - 1 : i],
                  in[x + 1 < side ? i + 1 : i]);
  });
}

}  // namespace

const Contender with_thrust{triad, dot,        fir,  polynomial, nbody,  option_price,
                            scan,  select_low, sort, solver,     stencil};
