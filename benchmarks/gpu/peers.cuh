// What the hand-written kernels and the Thrust calls share.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "contender.hpp"

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "a peer failed: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

inline double finish() {
  check(cudaGetLastError());
  check(cudaStreamSynchronize(nullptr));
  return 0;
}

// Passed by value, so that a kernel reads it from the constant bank.
struct Terms {
  float values[Problem::most_terms];
  int count;

  explicit Terms(const Problem& p) : count(p.term_count) {
    for (int k = 0; k < count; ++k) values[k] = p.terms[k];
  }
};
