#pragma once

#include <cstdint>
#include <new>
#include <type_traits>

#include "iterators.hpp"
#include "launch.hpp"
#include "standard.hpp"

namespace lambdajit::detail {

// Whether the elements are objects in memory that can be copied as bytes.
template <class It>
inline constexpr bool has_plain_elements = is_plain<value_t<It>> && std::is_copy_assignable_v<value_t<It>> &&
                                           std::is_same_v<reference_t<It>, value_t<It>&>;

template <class It>
using zipped_iterators = decltype(std::declval<It&>().get_iterator_tuple());

// Whether they are tuples of such objects, as from our zip iterator, or Thrust's or Boost's.
template <class It>
constexpr bool zips_plain_values() {
  if constexpr (is_valid<void, zipped_iterators, It>)
    return is_bitwise<value_t<It>> && !std::is_reference_v<reference_t<It>>;
  return false;
}

// Room for `count` values, none of them constructed.
template <class T>
class buffer {
 public:
  explicit buffer(std::int64_t count)
      : count_(static_cast<std::size_t>(count)), data_(std::allocator<T>().allocate(count_)) {}
  ~buffer() {
    if (is_filled_) std::destroy_n(data_, count_);
    std::allocator<T>().deallocate(data_, count_);
  }
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;

  T* begin() const { return data_; }
  T* end() const { return data_ + count_; }
  // Every value has been constructed, and is to be destroyed with the buffer.
  void mark_filled() { is_filled_ = true; }

 private:
  std::size_t count_;
  T* data_;
  bool is_filled_ = false;
};

// Likewise, for an algorithm that can do without. `data` is null if there is no memory.
template <class T>
struct spare_room {
  explicit spare_room(std::int64_t count)
      : data(static_cast<T*>(::operator new(sizeof(T) * static_cast<std::size_t>(count),
                                            std::align_val_t{alignof(T)}, std::nothrow))) {}
  ~spare_room() { ::operator delete(data, std::align_val_t{alignof(T)}); }
  spare_room(const spare_room&) = delete;
  spare_room& operator=(const spare_room&) = delete;

  T* const data;
};

}  // namespace lambdajit::detail
