// Two sorted ranges, cut into pairs of pieces that can be merged by themselves.
#pragma once

#include <algorithm>
#include <vector>

#include "../counting_iterator.hpp"
#include "merge_sort.hpp"

namespace lambdajit::detail {

template <class It, class It2, class Less>
class sorted_pair {
 public:
  sorted_pair(It first, It last, It2 first2, It2 last2, Less& less)
      : first_(first),
        first2_(first2),
        count_(length(first, last)),
        count2_(length(first2, last2)),
        less_(less) {}

  std::int64_t size() const { return count_ + count2_; }
  std::int64_t piece_size(int threads) const {
    return std::min<std::int64_t>(pieces_of(size(), 8 * threads), 1 << 14);
  }
  std::int64_t pieces(int threads) const { return pieces_of(size(), piece_size(threads)); }

  // With `KeepsEquals`, no cut parts equal elements. No cut lies before the last, whatever the comparator
  // says.
  template <class Context, bool KeepsEquals>
  void cut_up(int threads) {
    cuts_.reserve(static_cast<std::size_t>(pieces(threads)) + 1);
    cuts_.push_back({0, 0});
    for (std::int64_t piece = 1; piece <= pieces(threads); ++piece) {
      const cut found =
          run_user_code<Context>([&] { return cut_at<KeepsEquals>(piece * piece_size(threads)); });
      cuts_.push_back({std::max(found.at, cuts_.back().at), std::max(found.at2, cuts_.back().at2)});
    }
  }

  std::int64_t merged_before(std::int64_t piece) const {
    return cuts_.data()[piece].at + cuts_.data()[piece].at2;
  }

  // Calls `code` with the ends of one piece of each range.
  template <class Code>
  auto on_piece(std::int64_t piece, Code code) const {
    const cut from = cuts_.data()[piece], to = cuts_.data()[piece + 1];
    return code(advanced(first_, from.at), advanced(first_, to.at), advanced(first2_, from.at2),
                advanced(first2_, to.at2));
  }

 private:
  struct cut {
    std::int64_t at, at2;
  };

  template <bool KeepsEquals>
  cut cut_at(std::int64_t merged) const {
    if (merged >= size()) return {count_, count2_};
    const std::int64_t at = detail::taken_from_first(first_, count_, first2_, count2_, merged, less_);
    const cut exact{at, merged - at};
    if constexpr (KeepsEquals) {
      const It next = advanced(first_, exact.at);
      const It2 next2 = advanced(first2_, exact.at2);
      const bool second_is_next = exact.at == count_ || (exact.at2 < count2_ && less_(*next2, *next));
      return second_is_next ? cut_before(next2, exact) : cut_before(next, exact);
    } else {
      return exact;
    }
  }

  template <class Bound>
  cut cut_before(Bound bound, cut most) const {
    const auto count_below = [&](auto first, std::int64_t count) {
      return *std::partition_point(
          counting_iterator<std::int64_t>(0), counting_iterator(count),
          [&](std::int64_t i) { return static_cast<bool>(less_(*advanced(first, i), *bound)); });
    };
    return {count_below(first_, most.at), count_below(first2_, most.at2)};
  }

  It first_;
  It2 first2_;
  std::int64_t count_, count2_;
  Less& less_;
  std::vector<cut> cuts_;
};

}  // namespace lambdajit::detail
