// How the pieces of a set operation find their places in the output.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "buffer.hpp"
#include "pieces.hpp"

namespace lambdajit::detail {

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

// These give the length of the output. `run_piece(piece, out)` gives the end of a piece's output.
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

}  // namespace lambdajit::detail
