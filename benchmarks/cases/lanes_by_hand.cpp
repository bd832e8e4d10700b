// The cases of lanes.cpp in AVX-512 intrinsics, with the same arithmetic. Each keeps four vectors in flight.
#if defined(BENCHMARK_PEER) && defined(__AVX512F__)

#include <immintrin.h>
#include <tbb/parallel_for.h>

extern "C" __m512 vector_exp(__m512) __asm__("_ZGVeN16v_expf");
extern "C" __m512 vector_log(__m512) __asm__("_ZGVeN16v_logf");

namespace lanes_by_hand {

constexpr int width = 16, vectors = 4, group = width * vectors;

// The sizes of the cases are whole groups.
void for_each_group(std::size_t count, auto run) {
  tbb::parallel_for(0, int(count) / group, [&](int k) { run(k * group); });
}

[[gnu::always_inline]] inline void for_each_vector(auto run) { run(0), run(1), run(2), run(3); }

__m512 all(float value) { return _mm512_set1_ps(value); }
__m512i lane_numbers() { return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15); }

[[gnu::flatten]] void escape_times(const lanes::Plane& plane, int first, int* counts) {
  const __m512 cy = all(plane.top + plane.step * float(first / plane.width));
  __m512 cx[vectors], x[vectors]{}, y[vectors]{};
  __m512i count[vectors]{};
  __mmask16 inside[vectors]{0xffff, 0xffff, 0xffff, 0xffff};
  for_each_vector([&](int v) {
    const __m512 column = _mm512_cvtepi32_ps(lane_numbers()) + all(float(first % plane.width + v * width));
    cx[v] = _mm512_fmadd_ps(all(plane.step), column, all(plane.left));
  });
  const auto advance = [&](int v) {
    const __m512 y_squared = y[v] * y[v];
    inside[v] =
        _mm512_mask_cmp_ps_mask(inside[v], _mm512_fmadd_ps(x[v], x[v], y_squared), all(4), _CMP_LE_OQ);
    count[v] = _mm512_mask_add_epi32(count[v], inside[v], count[v], _mm512_set1_epi32(1));
    y[v] = _mm512_fmadd_ps(x[v] + x[v], y[v], cy);
    x[v] = _mm512_fmsub_ps(x[v], x[v], y_squared) + cx[v];
  };
  // Only every fourth step tests for the end. The limit is a multiple of four.
  for (int k = 0; k < plane.limit && (inside[0] | inside[1] | inside[2] | inside[3]) != 0; k += 4)
    for_each_vector([&](int) { for_each_vector(advance); });
  for_each_vector([&](int v) { _mm512_storeu_si512(counts + first + v * width, count[v]); });
}

[[gnu::flatten]] void pull(const std::vector<lanes::Body>& bodies, int first, lanes::Pull* pulls) {
  __m512 x[vectors], y[vectors], z[vectors], sum_x[vectors]{}, sum_y[vectors]{}, sum_z[vectors]{};
  for_each_vector([&](int v) {
    const lanes::Body& body = bodies[first + v * width];
    const __m512i places = _mm512_slli_epi32(lane_numbers(), 2);
    x[v] = _mm512_i32gather_ps(places, &body.x, 4);
    y[v] = _mm512_i32gather_ps(places, &body.y, 4);
    z[v] = _mm512_i32gather_ps(places, &body.z, 4);
  });
  for (const lanes::Body& other : bodies) {
    for_each_vector([&](int v) {
      const __m512 dx = all(other.x) - x[v], dy = all(other.y) - y[v], dz = all(other.z) - z[v];
      const __m512 squared =
          _mm512_fmadd_ps(dz, dz, _mm512_fmadd_ps(dy, dy, _mm512_fmadd_ps(dx, dx, all(lanes::softening))));
      const __m512 scale = all(other.mass) / (squared * _mm512_sqrt_ps(squared));
      sum_x[v] = _mm512_fmadd_ps(scale, dx, sum_x[v]);
      sum_y[v] = _mm512_fmadd_ps(scale, dy, sum_y[v]);
      sum_z[v] = _mm512_fmadd_ps(scale, dz, sum_z[v]);
    });
  }
  for_each_vector([&](int v) {
    for (int lane = 0; lane < width; ++lane)
      pulls[first + v * width + lane] = {sum_x[v][lane], sum_y[v][lane], sum_z[v][lane]};
  });
}

__m512 normal_below(__m512 d, __m512 density) {
  const __m512 k = all(1) / _mm512_fmadd_ps(all(0.2316419F), _mm512_abs_ps(d), all(1));
  __m512 series = all(1.330274429F);
  for (const float term : {-1.821255978F, 1.781477937F, -0.356563782F, 0.31938153F})
    series = _mm512_fmadd_ps(series, k, all(term));
  const __m512 tail = all(0.39894228F) * density * (k * series);
  return _mm512_mask_sub_ps(tail, _mm512_cmp_ps_mask(d, all(0), _CMP_GT_OQ), all(1), tail);
}

// Each step runs over all the vectors, so that the calls overlap.
[[gnu::flatten]] void price(lanes::Market market, const float* spots, const float* years, float* prices) {
  __m512 d1[vectors], d2[vectors], density1[vectors], density2[vectors], discount[vectors];
  const auto at = [](const float* numbers, int v) { return _mm512_loadu_ps(numbers + v * width); };
  for_each_vector([&](int v) { d1[v] = vector_log(at(spots, v)); });
  for_each_vector([&](int v) {
    const __m512 spread = all(market.volatility) * _mm512_sqrt_ps(at(years, v));
    d1[v] =
        _mm512_fmadd_ps(spread, all(0.5F), _mm512_fmadd_ps(all(market.rate), at(years, v), d1[v]) / spread);
    d2[v] = d1[v] - spread;
  });
  for_each_vector([&](int v) { discount[v] = vector_exp(all(-market.rate) * at(years, v)); });
  for_each_vector([&](int v) { density1[v] = vector_exp(d1[v] * d1[v] * all(-0.5F)); });
  for_each_vector([&](int v) { density2[v] = vector_exp(d2[v] * d2[v] * all(-0.5F)); });
  for_each_vector([&](int v) {
    const __m512 owed = discount[v] * normal_below(d2[v], density2[v]);
    _mm512_storeu_ps(prices + v * width,
                     _mm512_fmsub_ps(at(spots, v), normal_below(d1[v], density1[v]), owed));
  });
}

}  // namespace lanes_by_hand

RIVAL(mandelbrot, intrinsics) {
  using namespace lanes_by_hand;
  lanes::time_mandelbrot(state, [](const lanes::Plane& plane, int* counts) {
    for_each_group(plane.width * plane.height, [&](int first) { escape_times(plane, first, counts); });
  });
}

RIVAL(nbody, intrinsics) {
  using namespace lanes_by_hand;
  lanes::time_nbody(state, [](const std::vector<lanes::Body>& bodies, lanes::Pull* pulls) {
    for_each_group(bodies.size(), [&](int first) { pull(bodies, first, pulls); });
  });
}

RIVAL(option_price, intrinsics) {
  using namespace lanes_by_hand;
  lanes::time_option_price(
      state, [](lanes::Market market, const auto& spots, const auto& years, float* prices) {
        for_each_group(spots.size(),
                       [&](int first) { price(market, &spots[first], &years[first], prices + first); });
      });
}

#endif
