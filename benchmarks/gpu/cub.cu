// The calls of ours.cpp, in CUB. Its temporary storage is kept between calls, as ours is.
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

#include "peers.cuh"

namespace {

const thrust::counting_iterator<int> indices(0);

struct Room {
  void* memory = nullptr;
  std::size_t size = 0;

  void* at_least(std::size_t wanted) {
    if (wanted > size) check(cudaMalloc(&memory, size = wanted));
    return memory;
  }
};

// `call(storage, size)` asks for the size if the storage is null.
template <class Call>
double with_storage(Call call) {
  static Room storage;
  std::size_t size = 0;
  check(call(nullptr, size));
  check(call(storage.at_least(size + 1), size));
  return finish();
}

float* floats(void* array) { return static_cast<float*>(array); }

template <class Function, class... Inputs>
double map(int n, float* out, Function function, Inputs... inputs) {
  check(cub::DeviceTransform::Transform(cuda::std::tuple(inputs...), out, n, function));
  return finish();
}

template <class Function>
double sum_over(int n, Function function) {
  double* total = result<double>();
  with_storage([&](void* storage, std::size_t& size) {
    return cub::DeviceReduce::TransformReduce(storage, size, indices, total, n, cuda::std::plus<>(), function,
                                              0.0);
  });
  return *total;
}

double triad(const Problem& p) {
  const float factor = p.factor;
  return map(
      p.n, floats(p.output), [=] ANYWHERE(float x, float y) { return x + factor * y; }, floats(p.first),
      floats(p.second));
}

double sum(const Problem& p) {
  auto* total = result<std::uint32_t>();
  with_storage([&](void* storage, std::size_t& size) {
    return cub::DeviceReduce::Sum(storage, size, static_cast<std::uint32_t*>(p.first), total, p.n);
  });
  return *total;
}

double dot(const Problem& p) {
  const auto *x = static_cast<double*>(p.first), *y = static_cast<double*>(p.second);
  return sum_over(p.n, [=] ANYWHERE(int i) { return x[i] * y[i]; });
}

double fir(const Problem& p) {
  const float* in = floats(p.first);
  const Terms taps(p);
  const auto filter = [=] ANYWHERE(int i) {
    float sum = 0;
    for (int k = 0; k < taps.count; ++k) sum += taps.values[k] * in[i + k];
    return sum;
  };
  return map(p.n, floats(p.output), filter, indices);
}

double polynomial(const Problem& p) {
  const Terms coefficients(p);
  const auto evaluate = [=] ANYWHERE(float x) {
    float value = 0;
    for (int k = 0; k < coefficients.count; ++k) value = value * x + coefficients.values[k];
    return value;
  };
  return map(p.n, floats(p.output), evaluate, floats(p.first));
}

double nbody(const Problem& p) {
  const auto* bodies = static_cast<Body*>(p.first);
  const int n = p.n;
  const auto pull = [=] ANYWHERE(int i) {
    const Body body = bodies[i];
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += pull_on(body, bodies[k]);
    return sum;
  };
  return map(p.n, floats(p.output), pull, indices);
}

double option_price(const Problem& p) {
  const float volatility = p.factor;
  return map(
      p.n, floats(p.output),
      [=] ANYWHERE(float spot, float years) { return call_price(spot, years, volatility); }, floats(p.first),
      floats(p.second));
}

template <class T>
double scan(const Problem& p) {
  return with_storage([&](void* storage, std::size_t& size) {
    return cub::DeviceScan::InclusiveSum(storage, size, static_cast<T*>(p.first), static_cast<T*>(p.output),
                                         p.n);
  });
}

double select_low(const Problem& p) {
  const float limit = p.factor;
  const auto is_low = [=] ANYWHERE(float x) { return x < limit; };
  int* kept = result<int>();
  with_storage([&](void* storage, std::size_t& size) {
    return cub::DeviceSelect::If(storage, size, floats(p.first), floats(p.output), kept, p.n, is_low);
  });
  return *kept;
}

// By the low 32 bits. Its four passes leave the values where they began.
template <class T>
double sort(const Problem& p) {
  static Room spare;
  cub::DoubleBuffer<T> values(static_cast<T*>(p.output), static_cast<T*>(spare.at_least(p.n * sizeof(T))));
  with_storage([&](void* storage, std::size_t& size) {
    return cub::DeviceRadixSort::SortKeys(storage, size, values, p.n, 0, 32);
  });
  if (values.Current() != p.output)
    check(cudaMemcpyAsync(p.output, values.Current(), p.n * sizeof(T), cudaMemcpyDeviceToDevice));
  return finish();
}

double histogram(const Problem& p) {
  return with_storage([&](void* storage, std::size_t& size) {
    return cub::DeviceHistogram::HistogramEven(storage, size, static_cast<int*>(p.first),
                                               static_cast<int*>(p.output), bins + 1, 0, bins, p.n);
  });
}

double solver(const Problem& p) {
  const float* right_side = floats(p.first);
  const int n = p.n;
  float *guess = floats(p.output), *next = floats(p.second);
  double changes = 0;
  for (int step = 0; step < p.steps; ++step, std::swap(guess, next)) {
    check(cub::DeviceTransform::Transform(indices, next, n,
                                          [=] ANYWHERE(int i) { return relax(right_side, guess, i, n); }));
    changes += sum_over(n, [=] ANYWHERE(int i) { return squared_change(guess[i], next[i]); });
  }
  return changes;
}

}  // namespace

const Contender peer = [] {
  Contender cub{};
  cub.triad = triad, cub.sum = sum, cub.dot = dot;
  cub.scan = scan<std::uint32_t>, cub.scan_wide = scan<std::uint64_t>, cub.select = select_low;
  cub.sort_keys = sort<std::uint32_t>, cub.sort_records = sort<std::uint64_t>, cub.histogram = histogram;
  cub.fir = fir, cub.polynomial = polynomial, cub.nbody = nbody, cub.option_price = option_price;
  cub.solver = solver;
  return cub;
}();
