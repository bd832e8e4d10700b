// Only compiled, to time the build.
#include <algorithm>
#include <cmath>
#include <execution>
#include <numeric>
#include <vector>

#ifdef BENCHMARK_PEER
namespace contender = std;
#else
#include <lambdajit/lambdajit.hpp>
namespace contender = lambdajit;
#endif

using std::execution::par_unseq;
using Floats = std::vector<float>;
using Integers = std::vector<int>;

void transforms(const Floats& a, const Floats& b, const Floats& taps, Floats& out, float s) {
  const auto unary = [&](auto function) {
    contender::transform(par_unseq, a.begin(), a.end(), out.begin(), function);
  };
  unary([=](float x) { return s * x; });
  unary([=](float x) { return std::exp(-x * x / s); });
  unary([=](float x) { return std::clamp(x, -s, s); });
  unary([&](float x) { return taps[std::size_t(x) % taps.size()]; });
  unary([&](const float& x) { return std::inner_product(taps.begin(), taps.end(), &x, 0.0F); });
  const auto binary = [&](auto function) {
    contender::transform(par_unseq, a.begin(), a.end(), b.begin(), out.begin(), function);
  };
  binary([=](float x, float y) { return x + s * y; });
  binary([](float x, float y) { return std::sqrt(x * x + y * y); });
  binary([=](float x, float y) { return x > s ? x : y; });
}

void loops(const Integers& indices, const Integers& links, const Floats& in, Floats& out, int width,
           float s) {
  const auto each = [&](auto function) {
    contender::for_each(par_unseq, indices.begin(), indices.end(), function);
  };
  each([&](int i) { out[i] += s * in[i]; });
  each([&](int i) { out[i] = in[links[i]]; });
  each([&](int i) { out[i] = in[i - 1] + in[i + 1] + in[i - width] + in[i + width] - 4 * in[i]; });
  each([&](int i) { out[i] = in[i % width * width + i / width]; });
  each([&](int i) { out[i] = std::sin(s * in[i]) * std::cos(in[i]); });
  each([&](int i) {
    for (int k = links[i]; k < links[i + 1]; ++k) out[i] += in[k];
  });
  each([&](int i) {
    float z = 0;
    for (int k = 0; k < width && z < s; ++k) z = z * z + in[i];
    out[i] = z;
  });
}

double reductions(const Floats& a, const Integers& keys, float s, int divisor) {
  const auto sum = [&](auto function) {
    return contender::transform_reduce(par_unseq, a.begin(), a.end(), 0.0, std::plus(), function);
  };
  return sum([=](float x) { return (x - s) * (x - s); }) + sum([](float x) { return x * std::log(x); }) +
         contender::reduce(par_unseq, a.begin(), a.end(), s,
                           [](float x, float y) { return std::max(x, y); }) +
         contender::count_if(par_unseq, a.begin(), a.end(), [=](float x) { return x > s; }) +
         contender::count_if(par_unseq, keys.begin(), keys.end(),
                             [=](int key) { return key % divisor == 0; });
}
