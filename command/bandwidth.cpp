#include "bandwidth.hpp"

#include <algorithm>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "runtime/base/machine.hpp"

namespace lambdajit::command {

double copy_bandwidth(double footprint, int threads) {
  using Clock = std::chrono::steady_clock;
  constexpr double beyond_any_cache = 512 << 20;
  constexpr std::chrono::milliseconds sample_time(20);
  threads = std::clamp(threads, 1, available_threads());
  const auto half = std::size_t(std::clamp(footprint, 65536.0 * threads, beyond_any_cache) / threads / 2);

  std::atomic<double> total = 0;
  std::barrier all_ready(threads);
  const auto copy = [&] {
    std::vector<char> memory(2 * half, 1);
    all_ready.arrive_and_wait();
    const Clock::time_point start = Clock::now();
    double bytes = 0;
    for (; Clock::now() - start < sample_time; bytes += double(memory.size())) {
      std::memcpy(memory.data() + half, memory.data(), half);
      asm volatile("" : : "r"(memory.data()) : "memory");
    }
    total += bytes / std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
  std::vector<std::thread> team(threads);
  for (std::thread& thread : team) thread = std::thread(copy);
  for (std::thread& thread : team) thread.join();
  return total;
}

}  // namespace lambdajit::command
