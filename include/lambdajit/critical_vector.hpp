// A vector that keeps three copies of its elements, so that a stray write or a flipped bit in one is
// outvoted.
#pragma once

#include <cstring>
#include <initializer_list>
#include <memory>
#include <new>
#include <vector>

#include "counting_iterator.hpp"
#include "detail/critical.hpp"

namespace lambdajit {

// Stands for one element. Reading it votes, and assigning to it writes all three copies.
template <class T>
class critical_reference {
 public:
  critical_reference(lambdajit_critical* vector, std::int64_t index) : vector_(vector), index_(index) {}
  critical_reference(const critical_reference&) = default;
  ~critical_reference() = default;

  operator T() const {
    if (std::memcmp(in(0), in(1), sizeof(T)) != 0 || std::memcmp(in(0), in(2), sizeof(T)) != 0)
      detail::fail_on(lambdajit_vote(vector_, index_, index_ + 1));
    return *reinterpret_cast<const T*>(in(0));
  }

  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment): it stands for a
  // reference.
  const critical_reference& operator=(const T& value) const {
    std::memmove(in(0), std::addressof(value), sizeof(T));
    std::memcpy(in(1), in(0), sizeof(T));
    std::memcpy(in(2), in(0), sizeof(T));
    return *this;
  }
  const critical_reference& operator=(const critical_reference& other) const { return *this = T(other); }
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)

  template <class Other>
  const critical_reference& operator+=(const Other& other) const {
    return update([&](T& value) { value += other; });
  }
  template <class Other>
  const critical_reference& operator-=(const Other& other) const {
    return update([&](T& value) { value -= other; });
  }
  template <class Other>
  const critical_reference& operator*=(const Other& other) const {
    return update([&](T& value) { value *= other; });
  }
  template <class Other>
  const critical_reference& operator/=(const Other& other) const {
    return update([&](T& value) { value /= other; });
  }
  const critical_reference& operator++() const {
    return update([](T& value) { ++value; });
  }
  const critical_reference& operator--() const {
    return update([](T& value) { --value; });
  }

  friend void swap(critical_reference a, critical_reference b) {
    const T first = a;
    a = b, b = first;
  }

 private:
  char* in(int copy) const { return vector_->copies[copy] + index_ * std::int64_t{sizeof(T)}; }
  template <class Change>
  const critical_reference& update(Change change) const {
    T value = *this;
    change(value);
    return *this = value;
  }

  lambdajit_critical* vector_;
  std::int64_t index_;
};

template <class T>
class critical_iterator : public detail::adaptor<critical_iterator<T>> {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = T;
  using reference = critical_reference<T>;

  critical_iterator() = default;
  critical_iterator(lambdajit_critical* vector, std::int64_t index) : vector_(vector), index_(index) {}

  reference operator*() const { return {vector_, *index_}; }
  std::int64_t base() const { return *index_; }
  lambdajit_critical* copies() const { return vector_; }
  detail::first_copy<T> in_first_copy() const {
    return detail::first_copy<T>(vector_ != nullptr ? reinterpret_cast<T*>(vector_->copies[0]) + *index_
                                                    : nullptr);
  }

 private:
  friend detail::adaptor<critical_iterator>;
  template <class Step>
  void move(Step step) {
    step(index_);
  }

  lambdajit_critical* vector_ = nullptr;
  counting_iterator<std::int64_t> index_{0};
};

template <class T>
class critical_vector {
  static_assert(std::is_trivially_copyable_v<T>, "the copies of a critical_vector are compared as bytes");

 public:
  using value_type = T;
  using size_type = std::size_t;
  using reference = critical_reference<T>;
  using iterator = critical_iterator<T>;
  using const_iterator = const T*;

  critical_vector() = default;
  explicit critical_vector(size_type count, const T& value = T()) { resize(count, value); }
  critical_vector(std::initializer_list<T> values) : critical_vector(values.begin(), values.end()) {}
  template <class It, class = typename std::iterator_traits<It>::iterator_category>
  critical_vector(It first, It last) {
    const std::vector<held> values(first, last);
    reserve(values.size());
    for (const held& entry : values) push_back(entry.value);
  }
  critical_vector(const critical_vector& other) { take_from(other, other.size()); }
  critical_vector(critical_vector&&) noexcept = default;
  ~critical_vector() = default;
  critical_vector& operator=(critical_vector other) noexcept {
    return storage_ = std::move(other.storage_), *this;
  }

  size_type size() const { return storage_ ? size_type(storage_->count) : 0; }
  bool empty() const { return size() == 0; }

  T load(size_type i) const { return reference(storage_.get(), std::int64_t(i)); }
  void store(size_type i, const T& value) { (*this)[i] = value; }
  reference operator[](size_type i) { return {storage_.get(), std::int64_t(i)}; }
  T operator[](size_type i) const { return load(i); }

  iterator begin() { return {storage_.get(), 0}; }
  iterator end() { return {storage_.get(), std::int64_t(size())}; }
  const T* begin() const { return cbegin(); }
  const T* end() const { return cend(); }
  const T* cbegin() const { return storage_ ? reinterpret_cast<const T*>(storage_->copies[0]) : nullptr; }
  const T* cend() const { return cbegin() + size(); }

  // The elements that have been outvoted.
  size_type repairs() const {
    return storage_ ? size_type(__atomic_load_n(&storage_->repairs, __ATOMIC_RELAXED)) : 0;
  }

  void reserve(size_type count) {
    if (count > (storage_ ? storage_->capacity : 0)) take_from(*this, count);
  }
  void resize(size_type count, T value = T()) {
    reserve(count);
    for (size_type i = size(); i < count; ++i) store(i, value);
    if (storage_) __atomic_store_n(&storage_->count, std::int64_t(count), __ATOMIC_RELAXED);
  }
  void push_back(T value) {
    if (!storage_ || size() == storage_->capacity) reserve(2 * size() + 1);
    resize(size() + 1, value);
  }
  void clear() {
    if (storage_) __atomic_store_n(&storage_->count, 0, __ATOMIC_RELAXED);
  }

 private:
  struct held {  // So that no buffer is a vector<bool>.
    held(const T& given) : value(given) {}
    T value;
  };

  // Each copy has a block of its own, with a margin for writes that overrun a neighbour. The margins differ,
  // so that the copies of an element do not compete for a set of the cache.
  struct storage : lambdajit_critical {
    explicit storage(size_type room) : lambdajit_critical{{}, 0, sizeof(T), 0, 0}, capacity(room) {
      constexpr size_type margin = 4096, alignment = std::max<size_type>(alignof(T), 64);
      if (room > (size_type{1} << 56) / sizeof(T)) detail::fail("a critical_vector cannot be that long");
      for (size_type k = 0; k < 3; ++k) {
        blocks[k].reset(new char[room * sizeof(T) + 3 * margin + alignment]);
        const auto start = reinterpret_cast<std::uintptr_t>(blocks[k].get()) + margin + k * margin / 4;
        copies[k] = blocks[k].get() + margin + k * margin / 4 + (alignment - start % alignment);
      }
      lambdajit_add_critical(this);
    }
    ~storage() { lambdajit_remove_critical(this); }
    storage(const storage&) = delete;
    storage& operator=(const storage&) = delete;

    const size_type capacity;
    std::unique_ptr<char[]> blocks[3];
  };

  void take_from(const critical_vector& source, size_type room) {
    auto made = std::make_unique<storage>(room);
    if (const auto count = std::int64_t(source.size()); count != 0) {
      detail::fail_on(lambdajit_vote(source.storage_.get(), 0, count));
      for (char* copy : made->copies) std::memcpy(copy, source.cbegin(), source.size() * sizeof(T));
      __atomic_store_n(&made->count, count, __ATOMIC_RELAXED);
    }
    made->repairs = std::int64_t(repairs());
    storage_ = std::move(made);
  }

  std::unique_ptr<storage> storage_;
};

}  // namespace lambdajit
