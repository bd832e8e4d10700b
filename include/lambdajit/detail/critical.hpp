// How an algorithm gets at a `critical_vector`: it votes, runs on the first copy, and spreads what it wrote.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../abi.hpp"
#include "../error.hpp"
#include "adaptor.hpp"
#include "contiguous.hpp"

namespace lambdajit {

template <class T>
class critical_iterator;

namespace detail {

// A pointer, with a type of its own, so that a result is not mistaken for one of the user's pointers.
template <class T>
class first_copy : public adaptor<first_copy<T>> {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = T;
  using reference = T&;

  first_copy() = default;
  explicit first_copy(T* place) : place_(place) {}
  T& operator*() const { return *place_; }
  T* operator->() const { return place_; }
  T* base() const { return place_; }

 private:
  friend adaptor<first_copy>;
  template <class Step>
  void move(Step step) {
    step(place_);
  }

  T* place_ = nullptr;
};

template <class T>
inline constexpr bool wraps_pointer<first_copy<T>> = true;

template <class It>
inline constexpr bool is_critical_iterator = false;
template <class T>
inline constexpr bool is_critical_iterator<critical_iterator<T>> = true;

template <class It>
inline constexpr bool may_lead_to_copy =
    std::is_pointer_v<It> && std::is_const_v<std::remove_pointer_t<It>> &&
    std::is_object_v<std::remove_pointer_t<It>>;

// `cbegin()` gives a plain pointer. The first two arguments are a range, and of any other only the start is
// known.
template <class... Arguments>
void vote_behind_pointers(const Arguments&... arguments) {
  if (__atomic_load_n(&lambdajit_critical_vectors, __ATOMIC_RELAXED) == 0) return;
  const auto as_pointer = [](const auto& argument) -> const void* {
    if constexpr (may_lead_to_copy<std::decay_t<decltype(argument)>>)
      return const_cast<const void*>(static_cast<const volatile void*>(argument));
    return nullptr;
  };
  const void* const pointers[] = {as_pointer(arguments)..., nullptr, nullptr};
  const bool has_range = pointers[0] != nullptr && pointers[1] != nullptr && pointers[0] <= pointers[1];
  if (has_range) fail_on(lambdajit_vote_at(pointers[0], pointers[1]));
  for (std::size_t k = has_range ? 2 : 0; k < sizeof...(arguments); ++k) {
    if (pointers[k] != nullptr) fail_on(lambdajit_vote_at(pointers[k], nullptr));
  }
}

// The parts of critical vectors that one call may write.
template <std::size_t Arguments>
class critical_parts {
 public:
  template <class... Given>
  explicit critical_parts(const Given&... arguments) {
    std::size_t place = 0;
    (note(arguments, place++), ...);
    for (std::size_t k = 0; k < count_; ++k)
      fail_on(lambdajit_vote(parts_[k].vector, parts_[k].first, parts_[k].last));
    for (std::size_t k = 0; k < count_; ++k)
      __atomic_add_fetch(&parts_[k].vector->writers, 1, __ATOMIC_RELAXED);
  }
  // Also if an element has thrown.
  ~critical_parts() {
    for (std::size_t k = 0; k < count_; ++k) {
      lambdajit_spread(parts_[k].vector, parts_[k].first, parts_[k].last);
      __atomic_sub_fetch(&parts_[k].vector->writers, 1, __ATOMIC_RELAXED);
    }
  }
  critical_parts(const critical_parts&) = delete;
  critical_parts& operator=(const critical_parts&) = delete;

  template <class Argument>
  static decltype(auto) unwrap(Argument&& argument) {
    if constexpr (is_critical_iterator<std::decay_t<Argument>>) {
      return argument.in_first_copy();
    } else {
      return std::forward<Argument>(argument);
    }
  }

  // An iterator that an algorithm gives back.
  template <class Result>
  Result wrap(Result result) const {
    return result;
  }
  template <class T>
  critical_iterator<T> wrap(first_copy<T> result) const {
    const auto place = reinterpret_cast<std::uintptr_t>(result.base());
    for (std::size_t k = 0; k < count_; ++k) {
      const auto index = (place - reinterpret_cast<std::uintptr_t>(parts_[k].vector->copies[0])) / sizeof(T);
      if (index <= std::uint64_t(parts_[k].vector->count)) return {parts_[k].vector, std::int64_t(index)};
    }
    return {};
  }
  template <class A, class B>
  auto wrap(std::pair<A, B> result) const {
    return std::pair(wrap(std::move(result.first)), wrap(std::move(result.second)));
  }

 private:
  struct part {
    lambdajit_critical* vector;
    std::int64_t first, last;
  };

  template <class Argument>
  void note([[maybe_unused]] const Argument& argument, [[maybe_unused]] std::size_t place) {
    if constexpr (is_critical_iterator<Argument>) {
      lambdajit_critical* vector = argument.copies();
      const std::int64_t index = argument.base();
      if (vector == nullptr) return;
      part* known =
          std::find_if(parts_, parts_ + count_, [&](const part& one) { return one.vector == vector; });
      if (known == parts_ + count_) {
        parts_[count_++] = {vector, index, vector->count};
      } else if (place == 1 && index >= known->first) {
        known->last = index;
      } else {
        known->first = std::min(known->first, index), known->last = vector->count;
      }
    }
  }

  part parts_[Arguments];
  std::size_t count_ = 0;
};

}  // namespace detail
}  // namespace lambdajit
