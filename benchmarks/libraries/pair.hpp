// Times the same work in our code and in a library's. Each side has a process, so its first call is cold.
#pragma once

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace libraries {

struct Times {
  double first, warm;  // Milliseconds.
  double digest;
};

struct Work {
  std::function<void()> reset, ours, theirs;
  std::function<double()> digest;
};

inline Times time_side(const Work& work, const std::function<void()>& side) {
  void* shared = mmap(nullptr, sizeof(Times), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::fflush(stdout);
  if (fork() == 0) {
    mlockall(MCL_CURRENT), munlockall();  // Or the first call would pay for copying the parent's pages.
    std::vector<double> times;
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    while (times.size() < 12 || std::chrono::steady_clock::now() < end) {
      if (work.reset) work.reset();
      const auto start = std::chrono::steady_clock::now();
      side();
      times.push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    const double first = times.front();
    std::sort(times.end() - std::ssize(times) / 2, times.end());
    *static_cast<Times*>(shared) = {first, times[times.size() - 1 - times.size() / 4], work.digest()};
    _exit(0);
  }
  wait(nullptr);
  return *static_cast<Times*>(shared);
}

inline void compare(const std::string& name, const char* peer, const Work& work) {
  const Times ours = time_side(work, work.ours), theirs = time_side(work, work.theirs);
  if (ours.warm == 0 || std::abs(ours.digest - theirs.digest) > 1e-4 * std::abs(theirs.digest)) {
    std::fprintf(stderr, "%s: the results differ\n", name.c_str());
    std::exit(1);
  }
  std::printf("| %s | %s | %.3g ms | %.3g ms | %.2fx | %.2fx |\n", name.c_str(), peer, ours.warm, theirs.warm,
              theirs.warm / ours.warm, theirs.first / ours.first);
}

inline void start_table() {
  setenv("LAMBDAJIT_CACHE_SIZE", "0", 1);
  std::puts(
      "| case | beside | ours | theirs | our speed | first call |\n| --- | --- | ---: | ---: | ---: | ---: "
      "|");
}

template <class Range>
double digest_of(const Range& range) {
  double sum = 0;
  for (std::size_t i = 0; i < range.size(); ++i) sum += double(range[i]) * double(i % 251);
  return sum;
}

}  // namespace libraries
