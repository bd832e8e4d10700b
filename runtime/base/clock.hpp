#pragma once

#include <chrono>
#include <cstdint>

namespace lambdajit {

// Times are nanoseconds throughout.
inline constexpr std::int64_t microsecond = 1000;
inline constexpr std::int64_t millisecond = 1000 * microsecond;
inline constexpr std::int64_t never = INT64_MAX;

inline std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace lambdajit
