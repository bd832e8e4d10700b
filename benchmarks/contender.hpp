// One source serves both contenders: LambdaJIT, and with BENCHMARK_PEER, libstdc++ on oneTBB.
#pragma once

#include <algorithm>
#include <execution>
#include <numeric>

#include "case.hpp"
#include "counter.hpp"

using std::execution::par_unseq;

// NO_POLICY starts a call in which LambdaJIT must prove independence itself. The peer is told.
#ifdef BENCHMARK_PEER
namespace contender = std;
#define NO_POLICY par_unseq,
#else
#include <lambdajit/lambdajit.hpp>
namespace contender = lambdajit;
#define NO_POLICY
#endif

// `in` may be longer than the range, for a function that looks ahead.
template <class T>
void time_transform(benchmark::State& state, const std::vector<T>& in, std::size_t n, auto function) {
  std::vector<decltype(function(in[0]))> out(n);
  time_calls(state,
             [&] { contender::transform(par_unseq, in.begin(), in.begin() + n, out.begin(), function); });
  require_each(out, [&](std::size_t i) { return function(in[i]); });
}
