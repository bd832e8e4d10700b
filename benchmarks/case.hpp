// A case of the speed table times a call, then checks its result against sequential code.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>

#include "inputs.hpp"

constexpr std::size_t beyond_cache = 1 << 24;
constexpr std::size_t within_cache = 1 << 20;

#ifdef BENCHMARK_PEER
constexpr double warming_seconds = 0.1;
#else
constexpr double warming_seconds = 0.5;  // A pipeline has several kernels to compile.
#endif

enum Phase { cold, warm };

// `time_calls` does the repeating, because the library would make the inputs again for each of its trials.
inline bool add_run(const std::string& name, Phase phase, void (*run)(benchmark::State&)) {
  benchmark::RegisterBenchmark(name.c_str(), run)->Arg(phase)->Iterations(1)->UseManualTime();
  return true;
}

// The cold figure means what it says only for the first case that a process runs.
inline bool add_case(const std::string& name, void (*run)(benchmark::State&)) {
  return add_run(name + "/cold", cold, run) && add_run(name + "/warm", warm, run);
}

#define CASE(name)                                               \
  static void name##_case(benchmark::State&);                    \
  static const bool name##_added = add_case(#name, name##_case); \
  static void name##_case(benchmark::State& state)

// The same problem as the case above it, tuned by hand. Its time is that of the build that runs it fastest.
#define RIVAL(name, how)                                                                      \
  static void name##_##how(benchmark::State&);                                                \
  static const bool name##_##how##_added = add_run(#name "/rival/" #how, warm, name##_##how); \
  static void name##_##how(benchmark::State& state)

// In seconds. `prepare` comes before each call, and is not timed.
inline double median_time(const std::function<void()>& call, const std::function<void()>& prepare,
                          double seconds, std::size_t fewest_calls) {
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  };
  std::vector<double> times;
  for (const double end = now() + seconds; times.size() < fewest_calls || now() < end;) {
    prepare();
    const double start = now();
    call();
    benchmark::ClobberMemory();
    times.push_back(now() - start);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

inline void time_calls(
    benchmark::State& state, const std::function<void()>& call,
    const std::function<void()>& prepare = [] {}) {
  while (state.KeepRunning()) {
    if (state.range() == cold) {
      state.SetIterationTime(median_time(call, prepare, 0, 1));
    } else {
      median_time(call, prepare, warming_seconds, 3);
      state.SetIterationTime(median_time(call, prepare, 0.2, 5));
    }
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
