// What tests feed to the algorithms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>
#include <type_traits>
#include <vector>

namespace lambdajit::test {

// Hides a value from the ahead-of-time compiler.
template <class T>
T at_run_time(T value) {
  asm volatile("" : "+m"(value));
  return value;
}

// The same values in [low, high] for the same seed.
template <class T>
std::vector<T> seeded_values(std::size_t count, T low, T high, unsigned seed = 1) {
  using Distribution = std::conditional_t<std::is_floating_point_v<T>, std::uniform_real_distribution<double>,
                                          std::uniform_int_distribution<std::int64_t>>;
  std::minstd_rand engine(seed);
  Distribution distribution(low, high);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(distribution(engine));
  return values;
}

// Empty, around a vector's width and a group of four, and no multiple of any grain.
inline constexpr std::size_t awkward_sizes[] = {0, 1, 2, 3, 4, 5, 7, 16, 17, 63, 65, 1000, 4099};

// As poor as those that programs make for themselves: no default constructor, `-=` or `>`, and 32-bit
// differences.
template <class T = int>
class CountingIterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = T;
  using difference_type = std::int32_t;
  using pointer = const T*;
  using reference = T;

  explicit CountingIterator(T value) : value_(value) {}

  T operator*() const { return value_; }
  T operator[](difference_type offset) const { return *(*this + offset); }
  CountingIterator& operator++() { return *this += 1; }
  CountingIterator& operator+=(difference_type offset) { return *this = *this + offset; }
  CountingIterator operator+(difference_type offset) const { return CountingIterator(T(value_ + offset)); }
  difference_type operator-(CountingIterator other) const { return difference_type(value_ - other.value_); }
  bool operator==(CountingIterator other) const { return value_ == other.value_; }
  bool operator!=(CountingIterator other) const { return value_ != other.value_; }

 private:
  T value_;
};

}  // namespace lambdajit::test
