// Puts the tuner's choice beside the best of an exhaustive search, and measures what `auto` spends.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <execution>
#include <functional>
#include <lambdajit/lambdajit.hpp>
#include <map>

#include "counter.hpp"
#include "inputs.hpp"

namespace {

using lambdajit::tune_mode;
using std::execution::par_unseq;
using Call = std::function<void()>;
using Knobs = std::map<std::string, std::vector<std::string>>;

double seconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return double(time.tv_sec) + 1e-9 * double(time.tv_nsec);
}

double time_of(const Call& call) {
  const double start = seconds_on(CLOCK_MONOTONIC);
  call();
  return seconds_on(CLOCK_MONOTONIC) - start;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// An empty schedule is the runtime's estimate.
double time_pinned(const Call& call, const std::string& schedule, int repeats) {
  const lambdajit::scope pinned({.tune = tune_mode::off, .schedule = schedule});
  call();
  std::vector<double> times(repeats);
  std::ranges::generate(times, [&] { return time_of(call); });
  return median(times);
}

std::vector<std::string> every_combination(const Knobs& knobs) {
  std::vector<std::string> schedules{""};
  for (const auto& [name, values] : knobs) {
    for (const std::string& start : std::exchange(schedules, {})) {
      for (const std::string& value : values)
        schedules.push_back(std::string(start).append(name).append("=").append(value).append(" "));
    }
  }
  return schedules;
}

lambdajit::tuning search(const Call& call) {
  const lambdajit::scope searching({.tune = tune_mode::full});
  do call();
  while (!lambdajit::last_tuning().is_final);
  return lambdajit::last_tuning();
}

void compare(const char* name, std::size_t steps, Knobs knobs, const Call& call) {
  const lambdajit::tuning found = search(call);
  knobs["width"] = {"128", "256", "512"};
  for (const std::size_t pieces : {4, 16, 64, 256}) knobs["grain"].push_back(std::to_string(steps / pieces));
  std::multimap<double, std::string> ranking;
  for (const std::string& schedule : every_combination(knobs))
    ranking.emplace(time_pinned(call, schedule, 3), schedule);

  // The least of many noisy times is too low, so the leaders are timed again, taking turns.
  std::vector<std::string> finalists{"", found.schedule};
  for (auto leader = ranking.begin(); finalists.size() < 10; ++leader) finalists.push_back(leader->second);
  std::vector<std::vector<double>> samples(finalists.size());
  for (int round = 0; round < 101; ++round) {
    for (std::size_t k = 0; k < finalists.size(); ++k)
      samples[k].push_back(time_pinned(call, finalists[k], 3));
  }
  std::vector<double> times(samples.size());
  std::ranges::transform(samples, times.begin(), median);
  const double best = *std::min_element(times.begin() + 2, times.end());
  std::printf("| %s | %d of %zu | %.0f µs | %.2fx | %.2fx | **%.2fx** |\n", name, found.tried, ranking.size(),
              1e6 * best, ranking.rbegin()->first / best, times[0] / best, times[1] / best);
}

// On one thread, so that any other thread's time is the compiler's.
void print_spending(const Call& call) {
  const lambdajit::scope settings(
      {.jit = lambdajit::jit_mode::automatic, .threads = 1, .record = true, .tune = tune_mode::automatic});
  const auto elsewhere = [] {
    return seconds_on(CLOCK_PROCESS_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID);
  };
  call();
  double spent = -elsewhere(), run = 0, usual = 0;
  while (run < 20) {
    const double time = time_of(call);
    run += time;
    if (lambdajit::last_decision().value().details.find("timing ") == std::string::npos) usual = time;
    spent += std::max(time - usual, 0.0);
  }
  std::printf(
      "\nIn %.0f s, `auto` went through %d schedules and spent %.2f%% on compiling and timing them.\n", run,
      lambdajit::last_tuning().tried, 100 * (spent + elsewhere()) / run);
}

}  // namespace

int main() {
  lambdajit::configure({.jit = lambdajit::jit_mode::always, .cache_size = 0});
  lambdajit::set_log_handler([](lambdajit::log_level, std::string_view) {});
  const int side = at_run_time(512), count = side * side;
  const auto in = random_vector<float>(count + 64, 0, 1),
             weights = random_vector<float>(at_run_time(15), 0, 1, 2);
  std::vector<float> out(count);

  const Call fir = [&] {
    lambdajit::for_each(par_unseq, Counter(0), Counter(count), [&](int i) {
      float sum = 0;
      for (std::size_t k = 0; k < weights.size(); ++k) sum += weights[k] * in[i + k];
      out[i] = sum;
    });
  };
  const Call orbits = [&] {
    lambdajit::transform(par_unseq, in.begin(), in.begin() + count / 8, out.begin(), [](float x) {
      for (int k = 0; k < 200 && x < 0.974F; ++k) x = 3.9F * x * (1 - x);
      return x;
    });
  };
  const Call entropy = [&] {
    out[0] = lambdajit::transform_reduce(par_unseq, in.begin(), in.begin() + count, 0.0F, std::plus(),
                                         [](float p) { return -p * std::log(p + 1e-9F); });
  };
  const Call jacobi = [&] {
    lambdajit::stencil(
        par_unseq, lambdajit::grid(in.data(), 32, 32, count / 1024),
        lambdajit::grid(out.data(), 32, 32, count / 1024), lambdajit::boundary::clamp, [](auto at) {
          return (at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1)) *
                 0.16F;
        });
  };

  std::puts(
      "| kernel | schedules timed | best of all | slowest | estimate | tuned |\n| --- | ---: | ---: | ---: | "
      "---: | ---: |");
  const Knobs either_vectoriser{{"vectoriser", {"loop", "lanes"}}, {"unroll", {"1", "2", "4", "8"}}};
  compare("FIR filter", count, either_vectoriser, fir);
  compare("loop with an early exit", count / 8, either_vectoriser, orbits);
  compare("sum with a logarithm", count, either_vectoriser, entropy);
  compare("3-D stencil", count, {{"tile_rows", {"8", "16", "32"}}}, jacobi);
  print_spending([&, limit = at_run_time(100)] {
    lambdajit::transform(par_unseq, in.begin(), in.begin() + count, out.begin(), [limit](float x) {
      for (int k = 0; k < limit && x < 0.974F; ++k) x = 3.9F * x * (1 - x);
      return x;
    });
  });
}
