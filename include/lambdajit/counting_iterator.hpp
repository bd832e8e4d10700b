#pragma once

#include <cstddef>
#include <type_traits>

#include "detail/standard.hpp"

namespace lambdajit {

// A random-access iterator whose elements are consecutive integers.
template <class T>
class counting_iterator {
  static_assert(std::is_integral_v<T>, "a counting_iterator counts integers");

 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = T;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = T;

  constexpr counting_iterator() noexcept = default;
  constexpr explicit counting_iterator(T value) noexcept : value_(value) {}

  constexpr T operator*() const noexcept { return value_; }
  constexpr T operator[](difference_type offset) const noexcept { return *(*this + offset); }

  constexpr counting_iterator& operator++() noexcept { return ++value_, *this; }
  constexpr counting_iterator& operator--() noexcept { return --value_, *this; }
  constexpr counting_iterator operator++(int) noexcept { return counting_iterator(value_++); }
  constexpr counting_iterator operator--(int) noexcept { return counting_iterator(value_--); }
  constexpr counting_iterator& operator+=(difference_type offset) noexcept { return *this = *this + offset; }
  constexpr counting_iterator& operator-=(difference_type offset) noexcept { return *this = *this - offset; }

  friend constexpr counting_iterator operator+(counting_iterator it, difference_type offset) noexcept {
    return counting_iterator(static_cast<T>(static_cast<wide>(it.value_) + static_cast<wide>(offset)));
  }
  friend constexpr counting_iterator operator+(difference_type offset, counting_iterator it) noexcept {
    return it + offset;
  }
  friend constexpr counting_iterator operator-(counting_iterator it, difference_type offset) noexcept {
    return it + -offset;
  }
  friend constexpr difference_type operator-(counting_iterator a, counting_iterator b) noexcept {
    return static_cast<difference_type>(static_cast<wide>(a.value_) - static_cast<wide>(b.value_));
  }

  friend constexpr bool operator==(counting_iterator a, counting_iterator b) noexcept { return *a == *b; }
  friend constexpr bool operator!=(counting_iterator a, counting_iterator b) noexcept { return *a != *b; }
  friend constexpr bool operator<(counting_iterator a, counting_iterator b) noexcept { return *a < *b; }
  friend constexpr bool operator>(counting_iterator a, counting_iterator b) noexcept { return *a > *b; }
  friend constexpr bool operator<=(counting_iterator a, counting_iterator b) noexcept { return *a <= *b; }
  friend constexpr bool operator>=(counting_iterator a, counting_iterator b) noexcept { return *a >= *b; }

 private:
  using wide = std::common_type_t<T, difference_type>;
  T value_ = 0;
};

}  // namespace lambdajit
