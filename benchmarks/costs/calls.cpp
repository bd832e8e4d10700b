// What the library adds to a call, in time, locks, allocations and memory.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <execution>
#include <fstream>
#include <lambdajit/lambdajit.hpp>
#include <latch>
#include <thread>

#include "benchmarks/inputs.hpp"
#include "libc_calls.hpp"

namespace {

constexpr auto plain_loop = [](auto... arguments) { std::transform(arguments...); };

void small_call(benchmark::State& state, auto transform) {
  const auto in = random_vector<float>(at_run_time(16), -1, 1);
  std::vector<float> out(in.size());
  const float gain = at_run_time(0.75F);
  while (state.KeepRunning()) {
    transform(in.begin(), in.end(), out.begin(), [=](float x) { return gain * x + 1; });
    benchmark::DoNotOptimize(out.data());
  }
}

// With no policy, so each call needs a proof as well as guards on the taps and their number.
struct Filter {
  std::size_t size;
  std::vector<float> taps = random_vector<float>(at_run_time(8), -1, 1, 2);
  std::vector<float> in = random_vector<float>(size + taps.size(), -1, 1);
  std::vector<float> out = std::vector<float>(size);

  void operator()() { run(lambdajit::transform); }
  void run(auto transform) {
    transform(in.begin(), in.begin() + size, out.begin(), [this](const float& first) {
      float sum = 0;
      for (std::size_t k = 0; k < taps.size(); ++k) sum += taps[k] * (&first)[k];
      return sum;
    });
    benchmark::DoNotOptimize(out.data());
  }
};

// With a policy, and no table to read.
struct Triad {
  std::size_t size;
  std::vector<float> x = random_vector<float>(size, -1, 1), y = x, out = x;

  void operator()() {
    lambdajit::transform(std::execution::par_unseq, x, y, out.begin(),
                         [scale = at_run_time(1.5F)](float a, float b) { return a + scale * b; });
  }
};

bool runs_jit_code(auto& call) {
  const lambdajit::scope recording({.record = true});
  call();
  return lambdajit::last_decision().value().jit;
}

// A lambda with a loop has no known cost, so the runtime times some of its small calls.
void small_looping_call(benchmark::State& state, auto transform) {
  Filter filter{at_run_time(4U)};
  while (state.KeepRunning()) filter.run(transform);
}

// `jit = always` sends even 16 elements down a large call's path, and their work is next to nothing.
template <class Call>
void dispatch(benchmark::State& state) {
  const lambdajit::scope whole_path({.jit = lambdajit::jit_mode::always, .threads = 1});
  Call call{16};
  if (!runs_jit_code(call)) state.SkipWithError("the call did not run JIT code");
  while (state.KeepRunning()) call();
}

void large_call(benchmark::State& state) {
  Filter filter{1 << 18};
  const LibcCalls warming = count_libc_calls([&] {
    const lambdajit::scope to_the_end({.tune = lambdajit::tune_mode::full});  // A search takes both.
    for (int k = 0; k < 2000 || (!lambdajit::last_tuning().is_final && k < 1'000'000); ++k) filter();
  });
  if (warming.allocations == 0 || warming.locks == 0)
    state.SkipWithError("the runtime's calls are not counted");
  if (!runs_jit_code(filter)) state.SkipWithError("the call did not run JIT code");
  LibcCalls warm{};
  while (state.KeepRunning()) {
    const LibcCalls one = count_libc_calls(std::ref(filter));
    warm = {warm.allocations + one.allocations, warm.locks + one.locks};
  }
  state.counters["allocations"] = double(warm.allocations);
  state.counters["locks"] = double(warm.locks);
}

double resident_bytes() {
  double mapped_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize();
}

// Each divisor lasts long enough to look worth specialising on, and the salt never repeats.
void changing_captures(benchmark::State& state) {
  const auto in = random_vector<std::uint32_t>(2048, 0, 0x1p32);
  std::vector<std::uint32_t> out(in.size());
  while (state.KeepRunning()) {
    const auto salt = std::uint32_t(state.iterations());
    const std::uint32_t divisor = 3 + salt / 1000;
    lambdajit::transform(in.begin(), in.end(), out.begin(),
                         [=](std::uint32_t x) { return (x ^ salt) % divisor; });
    if (state.iterations() == state.max_iterations / 2) state.counters["resident_halfway"] = resident_bytes();
  }
  state.counters["resident"] = resident_bytes();
}

// More callers than cores, and every call goes to oneTBB.
void soak(benchmark::State& state) {
  constexpr int callers = 16, calls = 10'000'000 / callers;
  std::latch first_tenth(callers), all(callers), measured(1);
  const auto make_calls = [&] {
    const lambdajit::scope on_threads({.device = lambdajit::device::cpu, .threads = 2});
    std::vector<std::uint32_t> values(256);
    for (int call = 1; call <= calls; ++call) {
      lambdajit::for_each(values.begin(), values.end(), [](std::uint32_t& value) { value = value * 3 + 1; });
      if (call == calls / 10) first_tenth.count_down();
    }
    all.count_down();
    measured.wait();
  };
  while (state.KeepRunning()) {
    std::vector<std::jthread> threads;
    for (int k = 0; k < callers; ++k) threads.emplace_back(make_calls);
    first_tenth.wait();
    const double before = resident_bytes();
    all.wait();
    state.counters["growth"] = resident_bytes() - before;
    measured.count_down();
  }
}

BENCHMARK_CAPTURE(small_call, plain, plain_loop);
BENCHMARK_CAPTURE(small_call, lambdajit, lambdajit::transform);
BENCHMARK_CAPTURE(small_looping_call, plain, plain_loop);
BENCHMARK_CAPTURE(small_looping_call, lambdajit, lambdajit::transform);
BENCHMARK_TEMPLATE(dispatch, Triad);
BENCHMARK_TEMPLATE(dispatch, Filter);
BENCHMARK(large_call)->Iterations(1000);
BENCHMARK(changing_captures)->Iterations(1'000'000);
BENCHMARK(soak)->Iterations(1);

}  // namespace

BENCHMARK_MAIN();
