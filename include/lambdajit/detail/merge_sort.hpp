// A merge sort on threads for any movable type, with one copy of the range as extra memory.
#pragma once

#include <algorithm>
#include <new>
#include <vector>

#include "bounded_sort.hpp"
#include "iterators.hpp"
#include "pieces.hpp"

namespace lambdajit::detail {

// How many of the first `count` merged elements come from `a`. Equal elements of `a` go first.
template <class A, class B, class Less>
std::int64_t taken_from_first(A a, std::int64_t a_size, B b, std::int64_t b_size, std::int64_t count,
                              Less& less) {
  std::int64_t low = std::max<std::int64_t>(count - b_size, 0);
  std::int64_t high = std::min(count, a_size);
  while (low < high) {
    const std::int64_t middle = (low + high) / 2;
    if (less(*advanced(b, count - middle - 1), *advanced(a, middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

template <class It, class Less>
class merge_sorter {
 public:
  using value_type = typename std::iterator_traits<It>::value_type;

  // Gets all its memory before it moves an element.
  merge_sorter(It first, std::int64_t count, Less& less, int threads)
      : first_(first), count_(count), less_(less), threads_(threads) {
    while (piece_ * (threads == 1 ? 1 : 4 * threads) < count) piece_ *= 2;
    splits_.resize(pieces_of(count, piece_) + 1);
    buffer_ = std::allocator<value_type>().allocate(count);
    in_pieces([&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; ++begin) {
        ::new (static_cast<void*>(buffer_ + begin)) value_type(std::move(*advanced(first_, begin)));
      }
    });
  }
  ~merge_sorter() {
    std::destroy_n(buffer_, count_);
    std::allocator<value_type>().deallocate(buffer_, count_);
  }
  merge_sorter(const merge_sorter&) = delete;
  merge_sorter& operator=(const merge_sorter&) = delete;

  void merge(std::int64_t middle) { merge_pairs(buffer_, first_, middle, count_); }

  // The runs that are merged between threads are as long as their number allows.
  template <bool IsStable>
  void sort() {
    std::int64_t runs = 2;
    while (runs < threads_) runs *= 4;
    const std::int64_t run = pieces_of(count_, runs);
    const auto sort_run = [&](std::int64_t k) noexcept {
      const std::int64_t begin = k * run, end = std::min(begin + run, count_);
      if constexpr (IsStable) {
        sort_depth_first(begin, end, /*ends_in_buffer=*/true);
      } else {  // A quicksort moves elements far less often.
        detail::bounded_sort(buffer_ + begin, end - begin, less_);
      }
    };
    if (threads_ == 1) {
      sort_run(0), sort_run(1);
    } else {
      for_each_piece(pieces_of(count_, run), threads_, sort_run);
    }
    merge_all(run);
  }

 private:
  // Depth first, so that what the elements point to is still in the cache when they are merged.
  void sort_depth_first(std::int64_t begin, std::int64_t end, bool ends_in_buffer) {
    if (end - begin <= short_run / 2) {
      detail::insertion_sort(buffer_ + begin, end - begin, less_);
      if (!ends_in_buffer) merge_runs(buffer_, begin, end, end, end, advanced(first_, begin));
      return;
    }
    const std::int64_t middle = begin + (end - begin) / 2;
    sort_depth_first(begin, middle, !ends_in_buffer);
    sort_depth_first(middle, end, !ends_in_buffer);
    if (ends_in_buffer) return merge_runs(first_, begin, middle, middle, end, buffer_ + begin);
    merge_runs(buffer_, begin, middle, middle, end, advanced(first_, begin));
  }

  // Makes an odd number of passes, which ends in the range itself.
  void merge_all(std::int64_t run) {
    for (merge_pairs(buffer_, first_, run, 2 * run); 2 * run < count_; run *= 4) {
      merge_pairs(first_, buffer_, 2 * run, 4 * run);
      merge_pairs(buffer_, first_, 4 * run, 8 * run);
    }
  }

  template <class Run>
  void in_pieces(Run run, int threads = 0) noexcept {
    if (count_ <= piece_) return run(0, count_);
    for_each_piece(pieces_of(count_, piece_), threads != 0 ? threads : threads_,
                   [&](std::int64_t piece) { run(piece * piece_, std::min(count_, (piece + 1) * piece_)); });
  }

  // In each `period` elements, merges the first `run` with the rest.
  template <class From, class To>
  void merge_pairs(From from, To to, std::int64_t run, std::int64_t period) {
    // Every split is found before any element is moved away.
    in_pieces(
        [&](std::int64_t begin, std::int64_t) {
          const std::int64_t start = begin / period * period;
          const std::int64_t middle = std::min(start + run, count_);
          const std::int64_t found =
              taken_from_first(advanced(from, start), middle - start, advanced(from, middle),
                               std::min(start + period, count_) - middle, begin - start, less_);
          // Under a comparator that is no order, splits could go backwards in either run.
          const bool follows = begin - piece_ > start;
          const std::int64_t before = follows ? splits_[begin / piece_ - 1] : 0;
          splits_[begin / piece_] = follows ? std::clamp(found, before, before + piece_) : found;
        },
        1);
    in_pieces([&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t start = begin / period * period; start < end; start += period) {
        const std::int64_t middle = std::min(start + run, count_);
        const std::int64_t stop = std::min(start + period, count_);
        const std::int64_t out = std::max(start, begin);
        const std::int64_t a = start + (start < begin ? splits_[begin / piece_] : 0);
        const std::int64_t a_end = stop > end ? start + splits_[end / piece_] : middle;
        merge_runs(from, a, a_end, middle + out - a, middle + std::min(stop, end) - a_end, advanced(to, out));
      }
    });
  }

  template <class From, class To>
  void merge_runs(From from, std::int64_t a, std::int64_t a_end, std::int64_t b, std::int64_t b_end, To out) {
    for (; a < a_end && b < b_end; ++out) {
      const bool takes_b = static_cast<bool>(less_(*advanced(from, b), *advanced(from, a)));
      if constexpr (is_plain<value_type>) {
        *out = std::move(*advanced(from, takes_b ? b : a));
        b += int{takes_b}, a += int{!takes_b};
      } else if (takes_b) {  // A branch lets the next comparison start to fetch what the elements own.
        *out = std::move(*advanced(from, b++));
      } else {
        *out = std::move(*advanced(from, a++));
      }
    }
    for (; a < a_end; ++out) *out = std::move(*advanced(from, a++));
    for (; b < b_end; ++out) *out = std::move(*advanced(from, b++));
  }

  It first_;
  std::int64_t count_;
  Less& less_;
  int threads_;
  std::int64_t piece_ = 32;
  std::vector<std::int64_t> splits_;
  value_type* buffer_;
};

}  // namespace lambdajit::detail
