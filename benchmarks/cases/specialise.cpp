// Trip counts, coefficients and divisors that only the running program knows.
#include "../contender.hpp"

CASE(fir) {
  const auto taps = random_vector<float>(at_run_time(16), -1, 1, 2);
  const auto signal = random_vector<float>(within_cache + taps.size(), -1, 1);
  time_transform(state, signal, within_cache, [&](const float& first) {
    float sum = 0;
    for (std::size_t k = 0; k < taps.size(); ++k) sum += taps[k] * (&first)[k];
    return sum;
  });
}

CASE(polynomial) {
  const auto coefficients = random_vector<float>(at_run_time(13), -1, 1, 2);
  time_transform(state, random_vector<float>(within_cache, -1, 1), within_cache, [&](float x) {
    float value = 0;
    for (const float coefficient : coefficients) value = value * x + coefficient;
    return value;
  });
}

CASE(hash_buckets) {
  const std::uint32_t buckets = at_run_time(786433);
  time_transform(state, random_vector<std::uint32_t>(within_cache, 0, 0x1p32), within_cache,
                 [=](std::uint32_t key) { return (key ^ key >> 15) * 0x2C1B3C6DU % buckets; });
}

CASE(no_policy_transform) {
  const auto in = random_vector<float>(within_cache, 0.5, 2);
  std::vector<float> out(in.size());
  const int steps = at_run_time(4);
  const auto inverse_root = [&](float x) {
    float y = 1;
    for (int k = 0; k < steps; ++k) y *= 1.5F - 0.5F * x * y * y;
    return y;
  };
  time_calls(state, [&] { contender::transform(NO_POLICY in.begin(), in.end(), out.begin(), inverse_root); });
  require_each(out, [&](std::size_t i) { return inverse_root(in[i]); });
}

CASE(no_policy_reduce) {
  const auto in = random_vector<std::uint32_t>(within_cache, 0, 0x1p32);
  const auto remainder = [modulus = at_run_time(97U)](std::uint32_t x) { return std::uint64_t{x % modulus}; };
  std::uint64_t sum = 0;
  time_calls(state, [&] {
    sum =
        contender::transform_reduce(NO_POLICY in.begin(), in.end(), std::uint64_t{0}, std::plus(), remainder);
    benchmark::DoNotOptimize(&sum);
  });
  require(sum == std::transform_reduce(in.begin(), in.end(), std::uint64_t{0}, std::plus(), remainder));
}
