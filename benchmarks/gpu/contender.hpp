// What LambdaJIT, hand-written CUDA and CUB each have to compute. Clang and nvcc both read this file.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

// The parameters are known only at run time, to every contender.
struct Problem {
  int n;  // Elements, or for a grid the length of its side.
  // In host memory or GPU memory. A peer is given only the latter.
  void* first;
  void* second;
  void* output;
  // Taps or coefficients, in host memory.
  static constexpr int most_terms = 64;
  float terms[most_terms];
  int term_count;
  float factor;
  int steps;
};

// Returns once the result is complete, with the value of a reduction or a count, or else zero.
using Solution = double(const Problem&);

// Null where it has no solution. A peer's library exports one by the name `peer`.
struct Contender {
  Solution *triad, *sum, *dot, *scan, *scan_wide, *select, *sort_keys, *sort_records, *stencil, *stencil_3d,
      *matrix_product, *row_dots, *histogram, *fir, *polynomial, *nbody, *option_price, *solver;
};

extern const Contender with_lambdajit;

inline constexpr int bins = 256;

struct alignas(16) Body {
  float x, y, z, mass;
};

struct alignas(8) Keyed {
  std::uint32_t key, position;
};

// Along x only, so that the result is one array.
ANYWHERE inline float pull_on(const Body& body, const Body& other) {
  const float dx = other.x - body.x, dy = other.y - body.y, dz = other.z - body.z;
  const float squared = dx * dx + dy * dy + dz * dz + 0.01F;
  return other.mass * dx / (squared * sqrtf(squared));
}

// Black and Scholes, for a strike of 100 and a rate of 3%.
ANYWHERE inline float call_price(float spot, float years, float volatility) {
  constexpr float strike = 100, rate = 0.03F, to_erfc = -0.70710678F;
  const float spread = volatility * sqrtf(years);
  const float d = (logf(spot / strike) + rate * years) / spread + spread / 2;
  return (spot * erfcf(to_erfc * d) - strike * expf(-rate * years) * erfcf(to_erfc * (d - spread))) / 2;
}

// One Jacobi step for the tridiagonal matrix (-1, 2.5, -1).
ANYWHERE inline float relax(const float* right_side, const float* guess, int i, int n) {
  return 0.4F * (right_side[i] + (i > 0 ? guess[i - 1] : 0) + (i + 1 < n ? guess[i + 1] : 0));
}

ANYWHERE inline double squared_change(float before, float after) {
  return double(after - before) * double(after - before);
}

ANYWHERE inline float diffuse(float centre, float front, float back, float up, float down, float left,
                              float right) {
  return 0.4F * centre + 0.1F * (front + back + up + down + left + right);
}

ANYWHERE inline float smooth(float centre, float up, float down, float left, float right) {
  return 0.2F * (centre + up + down + left + right);
}
