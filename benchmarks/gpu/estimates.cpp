#include <chrono>
#include <lambdajit/options.hpp>

#include "sections.hpp"
#include "table.hpp"
#include "trial.hpp"

namespace {

double seconds_of(const std::function<void()>& code) {
  const auto start = std::chrono::steady_clock::now();
  code();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Trial trial_of(const std::string& name, int n) {
  return {case_named(name).inputs(n), with_lambdajit.*case_named(name).solution};
}

// How many cores the GPU's kernel is worth.
double cores_for(const std::string& name, int n) {
  Solution* const solution = with_lambdajit.*case_named(name).solution;
  Trial trial = trial_of(name, n);
  const double on_gpu = trial.in_gpu_memory(solution);
  const lambdajit::scope one_core({.device = lambdajit::device::serial});
  return trial.in_host_memory(solution) / on_gpu;
}

}  // namespace

bool print_estimates() {
  const lambdajit::scope forced({.device = lambdajit::device::cuda, .jit = lambdajit::jit_mode::always});
  print_heading({"figure", "value"});
  print_row({"starting CUDA, ms", milliseconds(seconds_of(gpu::start))});
  const int large = gpu::is_simulated() ? 4096 : 1 << 24;

  Trial small = trial_of("triad", 1024);
  Trial next = trial_of("polynomial", 1024);
  print_row({"the first call, ms",
             milliseconds(seconds_of([&] { small.once_in_host_memory(with_lambdajit.triad); }))});
  print_row({"the next lambda's first call, ms",
             milliseconds(seconds_of([&] { next.once_in_host_memory(with_lambdajit.polynomial); }))});
  print_row(
      {"a small call, data in host memory, ms", milliseconds(small.in_host_memory(with_lambdajit.triad))});
  print_row(
      {"a small call, data in GPU memory, ms", milliseconds(small.in_gpu_memory(with_lambdajit.triad))});
  for (const int n : {large / 16, large}) {
    const double time = trial_of("triad", n).in_host_memory(with_lambdajit.triad);
    print_row(
        {"the link, for " + printed("%.3g", 12e-6 * n) + " MB, GB/s", printed("%.3g", 12e-9 * n / time)});
  }
  print_row({"cores for one GPU, option_price", printed("%.3g", cores_for("option_price", large))});
  for (const int n : {large >> 12, large >> 10})
    print_row({"cores for one GPU, nbody of " + std::to_string(n), printed("%.3g", cores_for("nbody", n))});
  return true;
}
