// A case of the speed table times a call, then checks its result against sequential code.
#pragma once

#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "inputs.hpp"

constexpr std::size_t beyond_cache = 1 << 24;
constexpr std::size_t within_cache = 1 << 20;

inline bool add_warm(const std::string& name, void (*run)(benchmark::State&)) {
  benchmark::RegisterBenchmark(name.c_str(), run)->UseRealTime()->MinWarmUpTime(0.2)->MinTime(0.2);
  return true;
}

// The cold figure means what it says only for the first case that a process runs.
inline bool add_case(const std::string& name, void (*run)(benchmark::State&)) {
  benchmark::RegisterBenchmark((name + "/cold").c_str(), run)->UseRealTime()->Iterations(1);
  return add_warm(name + "/warm", run);
}

#define CASE(name)                                               \
  static void name##_case(benchmark::State&);                    \
  static const bool name##_added = add_case(#name, name##_case); \
  static void name##_case(benchmark::State& state)

// The same problem as the case above it, tuned by hand. Its time is that of the build that runs it fastest.
#define RIVAL(name, how)                                                                 \
  static void name##_##how(benchmark::State&);                                           \
  static const bool name##_##how##_added = add_warm(#name "/rival/" #how, name##_##how); \
  static void name##_##how(benchmark::State& state)

void time_calls(benchmark::State& state, auto call) {
  while (state.KeepRunning()) {
    call();
    benchmark::ClobberMemory();
  }
}

inline void require(bool is_right) {
  if (is_right) return;
  std::fputs("the result differs from that of sequential code\n", stderr);
  std::exit(1);
}

// `par_unseq` allows fused multiply-add and another order of summation.
template <class T>
bool agree(T actual, T expected) {
  if constexpr (std::is_integral_v<T>) return actual == expected;
  return std::abs(double(actual - expected)) <=
         (sizeof(T) == 4 ? 1e-4 : 1e-9) * (1 + std::abs(double(expected)));
}

template <class T>
void require_each(const std::vector<T>& actual, auto expected_at) {
  for (std::size_t i = 0; i < actual.size(); ++i) require(agree<T>(actual[i], expected_at(i)));
}
