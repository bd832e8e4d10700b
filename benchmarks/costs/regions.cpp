// What a region that repeats adds to each of its calls. `jit = always` takes even a few elements through
// recording, planning and dispatch, and their work is next to nothing.
#include <benchmark/benchmark.h>

#include <lambdajit/lambdajit.hpp>

namespace {

using Vector = std::vector<float>;
constexpr int calls = 4;

void repeated_region(benchmark::State& state, void (*call)(const Vector& in, Vector& out)) {
  const lambdajit::scope whole_path({.jit = lambdajit::jit_mode::always, .threads = 1});
  Vector in(64), out(64);
  const auto run = [&] {
    lambdajit::region([&] {
      for (int k = 0; k < calls; ++k, in.swap(out)) call(in, out);
    });
  };
  {
    const lambdajit::scope recording({.record = true});
    run();
    if (lambdajit::last_decision().value().reason.find("4 of 4") == std::string::npos)
      state.SkipWithError("the calls were not fused");
  }
  while (state.KeepRunningBatch(calls)) run();
}

void map(const Vector& in, Vector& out) {
  lambdajit::transform(in, out.begin(), [scale = float(in.size())](float value) { return value / scale; });
}

void map_by_reference(const Vector& in, Vector& out) {
  lambdajit::for_each_index(in.size(), [&](std::size_t i) { out[i] = in[i] / 2; });
}

void stencil(const Vector& in, Vector& out) {
  lambdajit::stencil(lambdajit::grid(in, in.size()), lambdajit::grid(out, out.size()),
                     lambdajit::boundary::clamp, [](auto at) { return (at(-1) + at(1)) / 2; });
}

BENCHMARK_CAPTURE(repeated_region, map, map);
BENCHMARK_CAPTURE(repeated_region, map_by_reference, map_by_reference);
BENCHMARK_CAPTURE(repeated_region, stencil, stencil);

}  // namespace
