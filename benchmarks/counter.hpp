#pragma once

#include <cstddef>
#include <iterator>

// Iterates over the integers, for both contenders. libstdc++ 12 would run `views::iota` on one thread.
class Counter {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = int;
  using difference_type = std::ptrdiff_t;
  using pointer = const int*;
  using reference = int;

  explicit Counter(int value = 0) : value_(value) {}

  int operator*() const { return value_; }
  int operator[](difference_type offset) const { return value_ + int(offset); }
  Counter& operator++() { return *this += 1; }
  Counter& operator--() { return *this += -1; }
  Counter& operator+=(difference_type offset) { return *this = *this + offset; }
  Counter operator+(difference_type offset) const { return Counter((*this)[offset]); }
  difference_type operator-(Counter other) const { return value_ - other.value_; }
  auto operator<=>(const Counter&) const = default;

 private:
  int value_;
};
