// The element types, and the ranges that the calls work on.
#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "every_algorithm.hpp"

namespace every_algorithm {

using byte = unsigned char;
using string = std::string;

struct record {
  int key;
  float x, y, z;
  bool operator==(const record& other) const { return key == other.key; }
  auto operator<=>(const record& other) const { return key <=> other.key; }
};

inline constexpr int numbers = 1 << 24;

// Keeps the order of the numbers. Only `numbers` itself gives the greatest value.
template <class T>
T element_for(int number) {
  if constexpr (std::is_same_v<T, byte>)
    return byte(number / (numbers / 128));
  else if constexpr (std::is_same_v<T, record>)
    return {number, 1, 2, 3};
  else if constexpr (std::is_same_v<T, string>)
    return std::to_string(10 * numbers + number) + " and a long tail";
  else
    return T(number);
}

// Associative, and never overflows.
struct Combine {
  template <class T>
  T operator()(const T& a, const T& b) const {
    if constexpr (std::is_integral_v<T>)
      return T(unsigned(a) + unsigned(b));
    else if constexpr (std::is_floating_point_v<T>)
      return a + b;
    else
      return std::max(a, b);
  }
};

template <class T>
struct Ranges final : Inputs {
  Ranges(Shape shape, std::size_t count) : n(std::ptrdiff_t(count)), out(2 * count), out2(count) {
    std::minstd_rand random;
    for (std::size_t i = 0; i < count; ++i) {
      given.push_back(element_for<T>(int(random() % numbers)));
      other.push_back(i % 2 == 0 ? given.back() : element_for<T>(int(random() % numbers)));
    }
    if (shape == Shape::sorted) std::sort(given.begin(), given.end());
    twin = sorted = heap = given;
    pattern = {rare, rare, rare};
    if (shape == Shape::early) std::copy(pattern.begin(), pattern.end(), given.begin() + 3);
    std::sort(sorted.begin(), sorted.end());
    std::sort(other.begin(), other.end());
    if (shape == Shape::early) other.resize(1);
    std::make_heap(heap.begin(), heap.end());
    middle = shape == Shape::early ? 1 : n / 3;
    border = n - middle;
    given_runs = twin;
    std::sort(given_runs.begin(), given_runs.begin() + border);
    std::sort(given_runs.begin() + border, given_runs.end());
    restore();
  }
  void restore() override { a = given, runs = given_runs; }

  std::ptrdiff_t n, middle, border;
  std::vector<T> given, a, twin, sorted, other, heap, given_runs, runs, pattern, out, out2;
  T rare = element_for<T>(numbers), median = element_for<T>(numbers / 2);
};

}  // namespace every_algorithm
