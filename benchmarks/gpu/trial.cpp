#include "trial.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <lambdajit/options.hpp>
#include <stdexcept>

namespace {

std::size_t bytes_of(const Words& words) { return words.size() * sizeof words[0]; }

bool is_near(double actual, double expected, double tolerance) {
  return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

}  // namespace

Trial::Trial(Inputs inputs, Solution* reference)
    : inputs_(std::move(inputs)),
      seconds_(gpu::is_simulated() ? 0 : 0.1),
      first_(bytes_of(inputs_.first)),
      second_(bytes_of(inputs_.second)),
      gpu_output_(bytes_of(inputs_.output)),
      output_(inputs_.output) {
  const lambdajit::scope on_cpu({.device = lambdajit::device::cpu, .jit = lambdajit::jit_mode::always});
  expected_value_ = reference(on_host());
  expected_output_ = output_;
}

double Trial::in_gpu_memory(Solution* solution) {
  first_.upload(inputs_.first.data());
  second_.upload(inputs_.second.data());
  gpu_output_.upload(inputs_.output.data());
  const double time = median_time(
      [&] {
        if (inputs_.reads_output) gpu_output_.upload(inputs_.output.data());
      },
      [&] { value_ = solution(on_gpu()); });
  output_ = inputs_.output;
  download_output();
  check();
  return time;
}

double Trial::in_host_memory(Solution* solution) {
  output_ = inputs_.output;
  const double time = median_time(
      [&] {
        if (inputs_.reads_output) output_ = inputs_.output;
      },
      [&] { value_ = solution(on_host()); });
  check();
  return time;
}

double Trial::with_copies(Solution* solution) {
  output_ = inputs_.output;
  const auto call = [&] {
    first_.upload(inputs_.first.data());
    if (!inputs_.second_is_scratch) second_.upload(inputs_.second.data());
    if (inputs_.reads_output) gpu_output_.upload(inputs_.output.data());
    value_ = solution(on_gpu());
    download_output();
  };
  const double time = median_time([] {}, call);
  check();
  return time;
}

Problem Trial::on_host() {
  Problem problem = inputs_.problem;
  problem.first = inputs_.first.data();
  problem.second = inputs_.second.data();
  problem.output = output_.data();
  return problem;
}

Problem Trial::on_gpu() const {
  Problem problem = inputs_.problem;
  problem.first = first_.address();
  problem.second = second_.address();
  problem.output = gpu_output_.address();
  return problem;
}

double Trial::median_time(const std::function<void()>& prepare, const std::function<void()>& call) const {
  using Clock = std::chrono::steady_clock;
  const auto since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  const auto sample = [&](std::size_t fewest) {
    std::vector<double> times;
    for (const auto begun = Clock::now(); times.size() < fewest || since(begun) < seconds_;) {
      prepare();
      const auto start = Clock::now();
      call();
      times.push_back(since(start));
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  };
  const double warming = sample(seconds_ > 0 ? 3 : 1);
  return seconds_ > 0 ? sample(5) : warming;
}

void Trial::download_output() {
  const std::size_t words = inputs_.value_counts_output ? std::size_t(value_) : output_.size();
  gpu_output_.download(output_.data(), std::min(words, output_.size()) * sizeof output_[0]);
}

void Trial::check() const {
  if (!is_near(value_, expected_value_, inputs_.tolerance + 1e-9)) {
    throw std::runtime_error("the value is " + std::to_string(value_) + ", not " +
                             std::to_string(expected_value_));
  }
  const auto agree = [tolerance = inputs_.tolerance](std::uint32_t actual, std::uint32_t expected) {
    return actual == expected || (tolerance > 0 && is_near(std::bit_cast<float>(actual),
                                                           std::bit_cast<float>(expected), tolerance));
  };
  const auto wrong = std::ranges::mismatch(output_, expected_output_, agree).in1;
  if (wrong != output_.end()) {
    throw std::runtime_error("word " + std::to_string(wrong - output_.begin()) + " of the output is wrong");
  }
}
