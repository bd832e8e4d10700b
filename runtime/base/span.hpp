#pragma once

#include <algorithm>
#include <cstdint>

namespace lambdajit {

// The addresses [low, high).
struct Span {
  std::int64_t low = 0, high = 0;

  bool is_empty() const { return low >= high; }
  std::int64_t size() const { return is_empty() ? 0 : high - low; }
  bool overlaps(Span other) const { return std::max(low, other.low) < std::min(high, other.high); }
  bool contains(Span other) const { return low <= other.low && other.high <= high; }
  void include(Span other) {
    if (other.is_empty()) return;
    *this = is_empty() ? other : Span{std::min(low, other.low), std::max(high, other.high)};
  }
};

inline constexpr Span all_memory{-(std::int64_t{1} << 60), std::int64_t{1} << 60};

inline Span span_of(const void* first, const void* last) {
  return {reinterpret_cast<std::intptr_t>(first), reinterpret_cast<std::intptr_t>(last)};
}

}  // namespace lambdajit
