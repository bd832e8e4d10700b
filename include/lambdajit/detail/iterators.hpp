// What the skeletons ask of an iterator. It is little, because home-made iterators often have little.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "standard.hpp"

namespace lambdajit::detail {

// Stands in for a range that an algorithm does not have.
struct none {
  using difference_type = std::int64_t;
  using iterator_category = std::random_access_iterator_tag;
  using value_type = void;
  using pointer = void;
  using reference = void;
  none& operator++() { return *this; }
  none operator+(difference_type) const { return {}; }
};

template <class T>
inline constexpr bool is_none = std::is_same_v<T, none>;

template <class Void, template <class> class Expression, class T>
inline constexpr bool is_valid = false;
template <template <class> class Expression, class T>
inline constexpr bool is_valid<std::void_t<Expression<T>>, Expression, T> = true;

template <class It>
using difference_t = typename std::iterator_traits<It>::difference_type;
template <class It>
using value_t = typename std::iterator_traits<It>::value_type;
template <class It>
using reference_t = decltype(*std::declval<It&>());

template <class Tag>
using if_random_access = std::enable_if_t<std::is_base_of_v<std::random_access_iterator_tag, Tag>>;
template <class It>
using random_access_category = if_random_access<typename std::iterator_traits<It>::iterator_category>;
template <class It>
using forward_category = std::enable_if_t<
    std::is_base_of_v<std::forward_iterator_tag, typename std::iterator_traits<It>::iterator_category>>;
template <class It>
using random_access_concept = if_random_access<typename It::iterator_concept>;
// To the standard, Boost's iterators that give no reference are mere input iterators. Their tag is known by
// its name, since declaring it would take the name `boost` from the program.
template <class Tag>
constexpr bool names_random_traversal() {
  return std::string_view(__PRETTY_FUNCTION__).find("boost::iterators::random_access_traversal_tag>") !=
         std::string_view::npos;
}
template <class It>
using random_access_traversal =
    std::enable_if_t<names_random_traversal<typename std::iterator_traits<It>::iterator_category>()>;
template <class It>
using plus_offset = decltype(It(std::declval<It&>() + difference_t<It>()));
template <class It>
using add_offset = decltype(std::declval<It&>() += difference_t<It>());
template <class It>
using packed_bit = decltype(std::declval<reference_t<It>>().flip());

template <class It>
inline constexpr bool can_jump =
    (is_valid<void, random_access_category, It> || is_valid<void, random_access_concept, It> ||
     is_valid<void, random_access_traversal, It>) &&
    (is_valid<void, plus_offset, It> || is_valid<void, add_offset, It>);

// Neighbouring bits of a vector<bool> share a word, so no policy makes writing them independent.
template <class It>
constexpr bool writes_bits() {
  if constexpr (is_valid<void, packed_bit, It>) return !std::is_reference_v<reference_t<It>>;
  return false;
}

template <class... Its>
inline constexpr bool can_split = ((can_jump<Its> && !writes_bits<Its>()) && ...);

template <class... Its>
constexpr const char* why_not_split() {
  return (can_jump<Its> && ...) ? "the elements of a vector<bool> share words; use a vector<char>"
                                : "an iterator is not random-access, so the range cannot be split";
}

// These two are objects, so that argument-dependent lookup cannot find a namesake of the user's.
struct advance_function {
  template <class It>
  It operator()(It it, std::int64_t count) const {
    if constexpr (is_valid<void, plus_offset, It>) {
      return it + static_cast<difference_t<It>>(count);
    } else {
      it += static_cast<difference_t<It>>(count);
      return it;
    }
  }
};
inline constexpr advance_function advanced{};

// The length of a range, or -1 if measuring it would use it up.
struct length_function {
  template <class It>
  std::int64_t operator()(It first, It last) const {
    if constexpr (can_jump<It>) {
      return static_cast<std::int64_t>(last - first);
    } else if constexpr (is_valid<void, forward_category, It>) {
      return static_cast<std::int64_t>(std::distance(first, last));
    } else {
      return -1;
    }
  }
};
inline constexpr length_function length{};

// Walks back from `end`. It asks less of an iterator than std::reverse_iterator does.
template <class It>
struct backwards {
  using difference_type = std::int64_t;
  using iterator_category = std::random_access_iterator_tag;
  using value_type = value_t<It>;
  using pointer = void;
  using reference = reference_t<It>;
  It end;
  reference operator*() const { return *advanced(end, -1); }
  backwards& operator++() { return *this = *this + 1; }
  backwards operator+(difference_type count) const { return {advanced(end, -count)}; }
};

// The `_n` algorithms do nothing for a negative count.
template <class Size>
std::int64_t at_least_zero(Size count) {
  const auto whole = static_cast<std::int64_t>(count);
  return whole > 0 ? whole : 0;
}

// Calls `function` on the elements of as many ranges as there are. The result may refer to a temporary one.
template <class Function, class First, class First2>
decltype(auto) call_directly(Function& function, [[maybe_unused]] First& first,
                             [[maybe_unused]] First2& first2) {
  if constexpr (is_none<First>) {
    return function();
  } else if constexpr (is_none<First2>) {
    return function(*first);
  } else {
    return function(*first, *first2);
  }
}

template <class It>
constexpr bool makes_temporaries() {
  if constexpr (!is_none<It>) return !std::is_reference_v<reference_t<It>>;
  return false;
}

// The same, for a result that is used: where it could refer to a temporary, it is copied in time.
template <class Function, class First, class First2>
decltype(auto) call_on(Function& function, First& first, [[maybe_unused]] First2& first2) {
  using result = decltype(detail::call_directly(function, first, first2));
  using copy = std::decay_t<result>;
  if constexpr (!std::is_reference_v<result> || !std::is_constructible_v<copy, result> ||
                !(makes_temporaries<First>() || makes_temporaries<First2>())) {
    return detail::call_directly(function, first, first2);
  } else if constexpr (is_none<First2>) {
    return copy(function(*first));
  } else {
    return copy(function(*first, *first2));
  }
}

template <class Function, class First, class First2>
constexpr bool is_callable_on() {
  if constexpr (is_none<First>) {
    return std::is_invocable_v<Function&>;
  } else if constexpr (is_none<First2>) {
    return std::is_invocable_v<Function&, reference_t<First>>;
  } else {
    return std::is_invocable_v<Function&, reference_t<First>, reference_t<First2>>;
  }
}

// Passes an element on. A temporary goes on by value, so that it outlives the call that made it.
struct identity {
  template <class T>
  T operator()(T&& value) const {
    return std::forward<T>(value);
  }
};

}  // namespace lambdajit::detail
