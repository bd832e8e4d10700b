// After a sort by one word of a key: the runs of records that tie on it.
#pragma once

#include "radix_sort.hpp"

// Calls `settle(begin, end, threads)` for each run of two or more. It may rewrite the run's records.
template <class Records, class Settle>
void for_each_tie(const WholeCall& call, const char* records, Index count, Index word, int threads,
                  Settle settle) {
  constexpr Index most_pieces = 64;
  const Elements elements = elements_of(call);
  const auto key_at = [&](Index k) { return Records::key_of(elements, records + k * Records::size(), word); };
  // Pieces end where runs do, which is found before anything is rewritten.
  const Index pieces = threads == 1 ? 1 : smaller(8 * threads, most_pieces);
  Index starts[most_pieces + 1] = {};
  bool ends_in_long_run[most_pieces] = {};
#pragma clang loop unroll(disable)
  for (Index piece = 1; piece <= pieces; ++piece) {
    Index low = larger(count * piece / pieces, 1), high = count;
    for (const auto own = key_at(low - 1); low < high;) {
      const Index middle = (low + high) / 2;
      key_at(middle) == own ? low = middle + 1 : high = middle;
    }
    starts[piece] = low;
  }
  Index long_starts[most_pieces];
  const auto in_piece = [&](Index piece, Index, Index) {
    for (Index begin = starts[piece], end = begin + 1, stop = starts[piece + 1]; end < stop; begin = end++) {
      for (const auto own = key_at(begin); end < stop && key_at(end) == own;) ++end;
      if (threads > 1 && end == stop && (end - begin) * 2 * threads > count) {
        ends_in_long_run[piece] = true, long_starts[piece] = begin;
      } else if (end - begin > 1) {
        settle(begin, end, 1);
      }
    }
  };
  if (threads == 1) return in_piece(0, 0, 0);
  in_pieces(call, threads, pieces, 1, in_piece);
#pragma clang loop unroll(disable)
  for (Index piece = 0; piece < pieces; ++piece) {
    if (ends_in_long_run[piece]) settle(long_starts[piece], starts[piece + 1], threads);
  }
}
