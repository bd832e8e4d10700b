// What the type of an iterator says about where its elements lie.
#pragma once

#include <type_traits>

#include "iterators.hpp"

namespace lambdajit::detail {

// The iterator of a vector, a string or a span.
template <class It>
inline constexpr bool wraps_pointer = false;

// The iterator of a deque, which the library's algorithms take a segment at a time.
template <class It>
inline constexpr bool is_segmented = false;

// Only where this is certain: a span, or another allocator, may lead into the memory of a GPU.
template <class It>
inline constexpr bool is_in_host_memory = false;

#ifdef __GLIBCXX__
template <class T, class Container>
inline constexpr bool wraps_pointer<__gnu_cxx::__normal_iterator<T*, Container>> = true;
template <class T, class Value>
inline constexpr bool is_in_host_memory<__gnu_cxx::__normal_iterator<T*, std::vector<Value>>> = true;
#ifndef _GLIBCXX_DEBUG
template <class T, class Reference>
inline constexpr bool is_segmented<std::_Deque_iterator<T, Reference, std::remove_reference_t<Reference>*>> =
    true;
#endif
#elif defined(_LIBCPP_VERSION)
template <class T>
inline constexpr bool wraps_pointer<std::__wrap_iter<T*>> = true;
#endif

template <class It>
constexpr bool is_contiguous() {
  if constexpr (std::is_pointer_v<It> || wraps_pointer<It>)
    return !std::is_volatile_v<std::remove_reference_t<reference_t<It>>>;
  return false;
}

// Of a contiguous iterator, which may be an end. An object, so that no namesake of the user's is found.
struct pointer_function {
  template <class It>
  auto operator()(It it) const {
    if constexpr (std::is_pointer_v<It>) {
      return it;
    } else {
      return it.operator->();
    }
  }
};
inline constexpr pointer_function pointer_of{};

template <class It>
constexpr bool has_trivial_stretches() {
  if constexpr (is_contiguous<It>() || is_segmented<It>) return std::is_trivially_copyable_v<value_t<It>>;
  return false;
}

template <class In, class Out>
constexpr bool copies_as_bytes() {
  if constexpr (has_trivial_stretches<In>() && has_trivial_stretches<Out>()) {
    return std::is_same_v<value_t<In>, value_t<Out>> &&
           std::is_trivially_assignable_v<reference_t<Out>, reference_t<In>>;
  }
  return false;
}

// Whether elements of the two ranges are equal just if their bytes are.
template <class It, class It2>
constexpr bool compares_as_bytes() {
  if constexpr (is_contiguous<It>() && is_contiguous<It2>())
    return std::is_integral_v<value_t<It>> && std::is_same_v<value_t<It>, value_t<It2>>;
  return false;
}

}  // namespace lambdajit::detail
