// merge, includes and the set operations. Two sorted ranges are cut into pairs of pieces, and the standard
// library's algorithm runs on each pair.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "../counting_iterator.hpp"
#include "../detail/buffer.hpp"
#include "../detail/contiguous.hpp"
#include "../detail/in_order.hpp"
#include "../detail/merge_sort.hpp"

namespace lambdajit {
namespace detail {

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
    return std::min<std::int64_t>(pieces_of(size(), 8 * threads), 1 << 15);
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

// Moving an element away would spoil another piece's search for its cut.
template <class Context, class It, class It2, class Out>
inline constexpr bool can_cut =
    is_vouched<Context> && can_split<It, It2, Out> && !std::is_rvalue_reference_v<reference_t<It>> &&
    !std::is_rvalue_reference_v<reference_t<It2>>;

template <class Context, class... Its>
constexpr const char* why_not_cut() {
  return is_vouched<Context> && can_split<Its...>
             ? "the elements are moved, so threads could not search among them"
             : why_not_reorder<Context, Its...>();
}

struct merge_adapter {
  template <class Context, class It, class It2, class Out, class Less = std::less<>>
  static Out run(Context context, It first, It last, It2 first2, It2 last2, Out result, Less less = {}) {
    const auto in_library = [&] { return std::merge(first, last, first2, last2, result, std::ref(less)); };
    if constexpr (can_cut<Context, It, It2, Out>) {
      sorted_pair both(first, last, first2, last2, less);
      run_in_pieces(context, both.size(), in_library, [&](int threads) {
        both.template cut_up<Context, false>(threads);
        for_each_piece(both.pieces(threads), threads, [&](std::int64_t piece) {
          both.on_piece(piece, [&](auto... ends) {
            std::merge(ends..., advanced(result, both.merged_before(piece)), std::ref(less));
          });
        });
      });
      return advanced(result, both.size());
    } else {
      return in_order(context, why_not_cut<Context, It, It2, Out>(), first, last, in_library);
    }
  }
};

struct includes_adapter {
  template <class Context, class It, class It2, class Less = std::less<>>
  static bool run(Context context, It first, It last, It2 first2, It2 last2, Less less = {}) {
    const auto in_library = [&](auto... ends) { return std::includes(ends..., std::ref(less)); };
    if constexpr (is_vouched<Context> && can_split<It, It2>) {
      sorted_pair both(first, last, first2, last2, less);
      bool holds = true;
      run_in_pieces(
          context, both.size(), [&] { holds = in_library(first, last, first2, last2); },
          [&](int threads) {
            both.template cut_up<Context, true>(threads);
            for_each_piece(both.pieces(threads), threads, [&](std::int64_t piece) {
              if (!__atomic_load_n(&holds, __ATOMIC_RELAXED)) return;
              if (!both.on_piece(piece, in_library)) __atomic_store_n(&holds, false, __ATOMIC_RELAXED);
            });
          });
      return holds;
    } else {
      return in_order(context, why_not_reorder<Context, It, It2>(), first, last,
                      [&] { return in_library(first, last, first2, last2); });
    }
  }
};

// An output iterator that only counts.
struct tally {
  using iterator_category = std::output_iterator_tag;
  using value_type = void;
  using difference_type = std::int64_t;
  using pointer = void;
  using reference = void;
  struct sink {
    template <class T>
    sink& operator=(const T&) {
      return *this;
    }
  };
  std::int64_t count = 0;
  sink operator*() const { return {}; }
  tally& operator++() { return ++count, *this; }
  tally operator++(int) { return {count++}; }
};

// An output iterator that notes where each element lies.
template <class Element>
struct address_list {
  using iterator_category = std::output_iterator_tag;
  using value_type = void;
  using difference_type = std::int64_t;
  using pointer = void;
  using reference = void;
  struct sink {
    Element** slot;
    sink& operator=(Element& element) { return *slot = std::addressof(element), *this; }
  };
  Element** end;
  std::int64_t operator-(address_list start) const { return end - start.end; }
  sink operator*() const { return {end}; }
  address_list& operator++() { return ++end, *this; }
  address_list operator++(int) { return {end++}; }
};

// Both of these give the length of the output. `run_piece(piece, out)` gives the end of a piece's output.
// A piece cannot write until the length of those before it is known, so it first lists its elements:
// as copies if `ByValue`, else by address.
template <bool ByValue, class Element, class Pair, class RunPiece, class Out>
std::int64_t list_then_write(const Pair& both, int threads, RunPiece run_piece, Out result) {
  std::int64_t longest = 0;
  for (std::int64_t piece = 0; piece < both.pieces(threads); ++piece)
    longest = std::max(longest, both.merged_before(piece + 1) - both.merged_before(piece));
  struct alignas(64) share {
    std::int64_t count, start;
  };
  using entry = std::conditional_t<ByValue, std::remove_const_t<Element>, Element*>;
  using lister = std::conditional_t<ByValue, entry*, address_list<Element>>;
  const buffer<entry> lists(longest * threads);
  std::vector<share> shares(static_cast<std::size_t>(threads));
  std::int64_t written = 0;
  chain_blocks(both.pieces(threads), 1, threads,
               [&](lambdajit_phase phase, int thread, std::int64_t piece, std::int64_t) {
                 share& own = shares.data()[thread];
                 entry* const list = lists.begin() + thread * longest;
                 if (phase == lambdajit_gather) {
                   own.count = run_piece(piece, lister{list}) - lister{list};
                 } else if (phase == lambdajit_advance) {
                   own.start = std::exchange(written, written + own.count);
                 } else if constexpr (ByValue) {
                   std::copy_n(list, own.count, advanced(result, own.start));
                 } else {
                   Out out = advanced(result, own.start);
                   for (std::int64_t k = 0, count = own.count; k < count; ++k, (void)++out) *out = *list[k];
                 }
               });
  return written;
}

// For elements that may have no lasting address, each piece runs twice.
template <class RunPiece, class Out>
std::int64_t count_then_write(std::int64_t pieces, int threads, RunPiece run_piece, Out result) {
  std::vector<std::int64_t> starts(static_cast<std::size_t>(pieces) + 1);
  std::int64_t* const start = starts.data();
  for_each_piece(pieces, threads, [&](std::int64_t k) { start[k + 1] = run_piece(k, tally{}).count; });
  std::partial_sum(starts.begin(), starts.end(), start);
  for_each_piece(pieces, threads, [&](std::int64_t k) { run_piece(k, advanced(result, start[k])); });
  return starts.back();
}

template <class Operation>
struct set_operation {
  template <class Context, class It, class It2, class Out, class Less = std::less<>>
  static Out run(Context context, It first, It last, It2 first2, It2 last2, Out result, Less less = {}) {
    const auto in_library = [&] {
      return Operation::in_library(first, last, first2, last2, result, std::ref(less));
    };
    if constexpr (can_cut<Context, It, It2, Out>) {
      sorted_pair both(first, last, first2, last2, less);
      const auto on_threads = [&](int threads) {
        both.template cut_up<Context, true>(threads);
        const auto run_piece = [&](std::int64_t piece, auto out) {
          return both.on_piece(
              piece, [&](auto... ends) { return Operation::in_library(ends..., out, std::ref(less)); });
        };
        using element = std::remove_reference_t<reference_t<It>>;
        constexpr bool by_value =
            copies_as_bytes<It, Out>() && copies_as_bytes<It2, Out>() && sizeof(element) <= 32;
        if constexpr (by_value || (is_contiguous<It>() && is_contiguous<It2>() &&
                                   std::is_same_v<element&, reference_t<It2>>)) {
          result =
              advanced(result, detail::list_then_write<by_value, element>(both, threads, run_piece, result));
        } else {
          result =
              advanced(result, detail::count_then_write(both.pieces(threads), threads, run_piece, result));
        }
      };
      run_in_pieces(context, both.size(), [&] { result = in_library(); }, on_threads);
      return result;
    } else {
      return in_order(context, why_not_cut<Context, It, It2, Out>(), first, last, in_library);
    }
  }
};

struct set_union_adapter : set_operation<set_union_adapter> {
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_union(arguments...);
  }
};

struct set_intersection_adapter : set_operation<set_intersection_adapter> {
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_intersection(arguments...);
  }
};

struct set_difference_adapter : set_operation<set_difference_adapter> {
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_difference(arguments...);
  }
};

struct set_symmetric_difference_adapter : set_operation<set_symmetric_difference_adapter> {
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_symmetric_difference(arguments...);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::merge_adapter, detail::orders_two_into> merge{};
inline constexpr detail::algorithm<detail::includes_adapter, detail::orders_two> includes{};
inline constexpr detail::algorithm<detail::set_union_adapter, detail::orders_two_into> set_union{};
inline constexpr detail::algorithm<detail::set_intersection_adapter, detail::orders_two_into>
    set_intersection{};
inline constexpr detail::algorithm<detail::set_difference_adapter, detail::orders_two_into> set_difference{};
inline constexpr detail::algorithm<detail::set_symmetric_difference_adapter, detail::orders_two_into>
    set_symmetric_difference{};

}  // namespace lambdajit
