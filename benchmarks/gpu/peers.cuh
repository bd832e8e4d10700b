// What the hand-written kernels and the CUB calls share.
#pragma once

#include <stdexcept>

#include "contender.hpp"

extern "C" const Contender peer;

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline double finish() {
  check(cudaGetLastError());
  check(cudaStreamSynchronize(nullptr));
  return 0;
}

// Pinned, so that a kernel's one result needs no copy.
template <class T>
T* result() {
  static void* memory = nullptr;
  if (memory == nullptr) check(cudaHostAlloc(&memory, sizeof(T), 0));
  return static_cast<T*>(memory);
}

// Passed by value, so that a kernel reads it from the constant bank.
struct Terms {
  float values[Problem::most_terms];
  int count;

  explicit Terms(const Problem& p) : count(p.term_count) {
    for (int k = 0; k < count; ++k) values[k] = p.terms[k];
  }
};
