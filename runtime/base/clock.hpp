#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace lambdajit {

// Times are nanoseconds throughout.
inline constexpr std::int64_t microsecond = 1000;
inline constexpr std::int64_t millisecond = 1000 * microsecond;
inline constexpr std::int64_t never = INT64_MAX;

inline std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Up to a few milliseconds behind, and several times as quick to read.
inline std::int64_t roughly_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * 1000 * millisecond + time.tv_nsec;
}

}  // namespace lambdajit
