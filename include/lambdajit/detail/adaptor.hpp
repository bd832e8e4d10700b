// What the zip, transform and permutation iterators share.
#pragma once

#include <cstddef>

#include "iterators.hpp"

namespace lambdajit::detail {

template <class... Its>
using weakest_category =
    std::conditional_t<(can_jump<Its> && ...), std::random_access_iterator_tag,
                       std::common_type_t<std::bidirectional_iterator_tag,
                                          typename std::iterator_traits<Its>::iterator_category...>>;

// `Self` has `*`, a `base()` that says where it is, and `move(step)`, which applies that to what moves.
template <class Self>
class adaptor {
 public:
  using difference_type = std::ptrdiff_t;
  using pointer = void;

  decltype(auto) operator[](difference_type count) const { return *(self() + count); }
  Self& operator++() {
    return moved([](auto& it) { ++it; });
  }
  Self& operator--() {
    return moved([](auto& it) { --it; });
  }
  Self operator++(int) {
    Self before = self();
    return ++*this, before;
  }
  Self operator--(int) {
    Self before = self();
    return --*this, before;
  }
  Self& operator+=(difference_type count) {
    return moved([count](auto& it) { it = advanced(it, count); });
  }
  Self& operator-=(difference_type count) { return *this += -count; }

  friend Self operator+(Self it, difference_type count) { return it += count; }
  friend Self operator+(difference_type count, Self it) { return it += count; }
  friend Self operator-(Self it, difference_type count) { return it -= count; }
  friend difference_type operator-(const Self& a, const Self& b) { return a.base() - b.base(); }
  friend bool operator==(const Self& a, const Self& b) { return a.base() == b.base(); }
  friend bool operator!=(const Self& a, const Self& b) { return !(a == b); }
  friend bool operator<(const Self& a, const Self& b) { return a - b < 0; }
  friend bool operator>(const Self& a, const Self& b) { return b < a; }
  friend bool operator<=(const Self& a, const Self& b) { return !(b < a); }
  friend bool operator>=(const Self& a, const Self& b) { return !(a < b); }

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }
  template <class Step>
  Self& moved(Step step) {
    static_cast<Self&>(*this).move(step);
    return static_cast<Self&>(*this);
  }
};

}  // namespace lambdajit::detail
