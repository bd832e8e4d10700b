// Nothing to gain here but threads, so these show that nothing is lost.
#include "../contender.hpp"

CASE(triad) {
  const auto a = random_vector<float>(beyond_cache, -1, 1), b = random_vector<float>(a.size(), -1, 1, 2);
  std::vector<float> out(a.size());
  const auto function = [scale = at_run_time(1.5F)](float x, float y) { return x + scale * y; };
  time_calls(state,
             [&] { contender::transform(par_unseq, a.begin(), a.end(), b.begin(), out.begin(), function); });
  require_each(out, [&](std::size_t i) { return function(a[i], b[i]); });
}

CASE(dot) {
  const auto a = random_vector<double>(beyond_cache / 2, 0, 1), b = random_vector<double>(a.size(), 0, 1, 2);
  double sum = 0;
  time_calls(state, [&] {
    sum = contender::transform_reduce(par_unseq, a.begin(), a.end(), b.begin(), 0.0);
    benchmark::DoNotOptimize(&sum);
  });
  require(agree(sum, std::inner_product(a.begin(), a.end(), b.begin(), 0.0)));
}

CASE(tiny_calls) {
  const std::size_t length = at_run_time(32);
  const auto in = random_vector<float>(1000 * length, -1, 1);
  std::vector<float> out(in.size());
  const auto function = [gain = at_run_time(0.75F)](float x) { return gain * x + 1; };
  time_calls(state, [&] {
    for (std::size_t at = 0; at < in.size(); at += length) {
      contender::transform(par_unseq, in.data() + at, in.data() + at + length, out.data() + at, function);
    }
  });
  require_each(out, [&](std::size_t i) { return function(in[i]); });
}
