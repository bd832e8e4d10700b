// A stable sort by key. The top digit of the keys' range splits a long run into bins, across threads, until a
// bin fits the cache. There it is sorted from its low digit up, on only as many digits as tell most of its
// values apart; the few that still tie are sorted again.
#pragma once

#include "keys.hpp"

// What a radix sort moves: the values themselves...
template <class Number>
struct BareValues {
  using Key = Number;
  static Index size() { return value_size; }
  static void move(void* to, const void* from) { copy(to, from); }
  static Key key_of(const Elements& elements, const char* value, Index word) {
    return Key(elements.key_of(value, word));
  }
};

// ...or each value behind a word of its key.
template <class Number>
struct TaggedValues {
  using Key = Number;
  static Index size() { return Index(sizeof(Key)) + value_size; }
  static void move(void* to, const void* from) { __builtin_memcpy(to, from, size()); }
  static Key key_of(const Elements&, const char* record, Index) {
    Key tag = 0;
    __builtin_memcpy(&tag, record, sizeof tag);
    return tag;
  }
};

template <class Records>
class RadixSort {
 public:
  using Key = Records::Key;
  static constexpr Index digits = 256;
  static constexpr Index most_pieces = 64;
  // Each split takes a byte off the keys, and keeps its counts only until it has moved the values.
  static constexpr Index counts_size = most_pieces * digits * sizeof(Index);

  RadixSort(const WholeCall& call, char* counts, Index word = 0)
      : call_(call), counts_(reinterpret_cast<Index*>(counts)), word_(word) {}

  // Leaves the result in `values`, or in `spare` if it `moves`. False if there is a NaN; then nothing has
  // moved. With room `instead` of the values, those are only read.
  [[gnu::noinline]] bool sort(char* values, char* spare, Index count, bool moves, int threads,
                              char* instead = nullptr) const {
    if (count * Records::size() <= bytes_in_cache || count <= few) {
      if (infinity_bits != 0 && range_of(values, count).has_nan()) return false;
      if (instead != nullptr)
        values = static_cast<char*>(__builtin_memcpy(instead, values, count * Records::size()));
      sort_in_cache(values, spare, count, moves);
      return true;
    }
    const Index size = pieces_of(count, threads == 1 ? 1 : smaller(4 * threads, most_pieces));
    KeyRange<Key> ranges[most_pieces];
    in_pieces(call_, threads, count, size, [&](Index piece, Index begin, Index end) {
      ranges[piece] = range_of(values + begin * Records::size(), end - begin);
    });
    for (Index piece = 1; piece < pieces_of(count, size); ++piece) ranges[0].include(ranges[piece]);
    if (ranges[0].has_nan()) return false;

    const Digit digit{ranges[0].low, int(larger(bits_of(ranges[0]) - 8, 0))};
    Index starts[digits + 1];
    Index own_counts[digits];
    split(values, spare, count, size, digit, threads == 1 ? own_counts : counts_, starts, threads);
    sort_bins(spare, instead != nullptr ? instead : values, starts, !moves, digit.shift == 0, threads);
    return true;
  }

 private:
  static constexpr Index bytes_in_cache = 384 << 10;  // With its spare, within a core's own cache.
  static constexpr Index few = 32;

  struct Digit {
    Key low;
    int shift;
    Key from(Key key) const { return (key - low) >> shift; }
  };

  Key key_of(const Elements& elements, const char* record) const {
    return Records::key_of(elements, record, key_words > 1 ? word_ : 0);
  }

  static int bits_of(KeyRange<Key> keys) { return 64 - __builtin_clzg(Word{keys.high - keys.low}, 64); }

  [[gnu::noinline]] KeyRange<Key> range_of(const char* values, Index count) const {
    const Elements elements = OWN_SLOTS(elements_of(call_));
    KeyRange<Key> keys;
    for (Index k = 0; k < count; ++k) keys.include(key_of(elements, values + k * Records::size()));
    return keys;
  }

  // Moves each value to the next place of its digit.
  template <class Place>
  [[gnu::noinline]] void distribute(const char* __restrict from, char* __restrict to, Index count,
                                    Digit digit, Place* __restrict places) const {
    const Elements elements = OWN_SLOTS(elements_of(call_));
#pragma clang loop unroll_count(4)
    for (Index k = 0; k < count; ++k) {
      const char* value = from + k * Records::size();
      char* target = to + Index(places[digit.from(key_of(elements, value)) % digits]++) * Records::size();
      Records::move(target, value);
      if (sizeof(Place) == sizeof(Index))
        __builtin_prefetch(target + 64, 1);  // Too many streams for the hardware.
    }
  }

  void split(char* from, char* to, Index count, Index size, Digit digit, Index* counts, Index* starts,
             int threads) const {
    in_pieces(call_, threads, count, size, [&](Index piece, Index begin, Index end) {
      const Elements elements = OWN_SLOTS(elements_of(call_));
      const Digit own_digit = digit;
      const char* values = from;
      Index own[digits] = {};
      for (Index k = begin; k < end; ++k)
        ++own[own_digit.from(key_of(elements, values + k * Records::size())) % digits];
      __builtin_memcpy(counts + piece * digits, own, sizeof own);
    });
    Index place = 0;
    for (Index bin = 0; bin < digits; ++bin) {
      starts[bin] = place;
#pragma clang loop unroll(disable)
      for (Index piece = 0; piece < pieces_of(count, size); ++piece)
        place += exchange(counts[piece * digits + bin], place);
    }
    starts[digits] = count;
    in_pieces(call_, threads, count, size, [&](Index piece, Index begin, Index end) {
      distribute(from + begin * Records::size(), to, end - begin, digit, counts + piece * digits);
    });
  }

  // A bin that would keep one thread busy for too long gets them all.
  void sort_bins(char* values, char* spare, const Index* starts, bool moves, bool are_sorted,
                 int threads) const {
    const auto sort_bin = [&](Index bin, int team) {
      const Index at = starts[bin] * Records::size();
      const Index count = starts[bin + 1] - starts[bin];
      if (!are_sorted) {
        sort(values + at, spare + at, count, moves, team);
      } else if (moves) {
        __builtin_memcpy(spare + at, values + at, count * Records::size());
      }
    };
    const auto is_large = [&](Index bin) {
      return threads > 1 && (starts[bin + 1] - starts[bin]) * 2 * threads > starts[digits];
    };
    in_pieces(call_, threads, digits, 1, [&](Index bin, Index, Index) {
      if (!is_large(bin)) sort_bin(bin, 1);
    });
    for (Index bin = 0; bin < digits; ++bin) {
      if (is_large(bin)) sort_bin(bin, threads);
    }
  }

  // A value's place is the number of those that go before it. No branch depends on the keys.
  void sort_by_rank(const char* __restrict from, char* __restrict to, Index count) const {
    constexpr Index group = 32 / sizeof(Key);
    using Keys = Key __attribute__((vector_size(32)));
    const Elements elements = OWN_SLOTS(elements_of(call_));
    Key keys[few] = {};
#pragma clang loop unroll(disable) vectorize(disable)
    for (Index k = 0; k < count; ++k) keys[k] = key_of(elements, from + k * Records::size());
#pragma clang loop unroll(disable)
    for (Index first = 0; first < count; first += group) {
      Keys own, ranks = {}, places = {};
      __builtin_memcpy(&own, keys + first, sizeof own);
      for (Index lane = 0; lane < group; ++lane) places[lane] = Key(first + lane);
#pragma clang loop unroll(disable)
      for (Index k = 0; k < count; ++k)
        ranks -= Keys((keys[k] < own) | ((keys[k] == own) & (Key(k) < places)));
#pragma clang loop unroll(disable) vectorize(disable)
      for (Index k = first; k < smaller(first + group, count); ++k)
        Records::move(to + Index(ranks[k - first]) * Records::size(), from + k * Records::size());
    }
  }

  [[gnu::noinline]] void sort_in_cache(char* values, char* spare, Index count, bool moves) const {
    char* const result = moves ? spare : values;
    if (count <= few) {
      if (count > 1) sort_by_rank(values, spare, count);
      if (count > 1) spare = exchange(values, spare);
    } else {
      const KeyRange<Key> keys = range_of(values, count);
      const int passes = int(smaller(pieces_of(bits_of(keys), 8), count > 4096 ? 3 : count > 64 ? 2 : 1));
      const Digit lowest{keys.low, int(larger(bits_of(keys) - 8 * passes, 0))};
      unsigned places[3][digits] = {};
      count_digits(values, count, lowest, passes, places);
      for (int pass = 0; pass < passes; ++pass) {
        unsigned place = 0;
        for (unsigned& each : places[pass]) place += exchange(each, place);
        distribute(values, spare, count, {lowest.low, lowest.shift + 8 * pass}, places[pass]);
        spare = exchange(values, spare);
      }
      if (lowest.shift != 0) sort_ties(values, spare, count, lowest);
    }
    if (values != result) __builtin_memcpy(result, values, count * Records::size());
  }

  void count_digits(const char* __restrict values, Index count, Digit lowest, int passes,
                    unsigned (*__restrict counts)[digits]) const {
    const Elements elements = OWN_SLOTS(elements_of(call_));
    for (Index k = 0; k < count; ++k) {
      const Key rest = lowest.from(key_of(elements, values + k * Records::size()));
      ++counts[0][rest % digits];
      if (passes > 1) ++counts[1][(rest >> 8) % digits];
      if (passes > 2) ++counts[2][(rest >> 16) % digits];
    }
  }

  void sort_ties(char* values, char* spare, Index count, Digit sorted) const {
    const Elements elements = OWN_SLOTS(elements_of(call_));
    const auto prefix = [&](Index k) { return sorted.from(key_of(elements, values + k * Records::size())); };
    for (Index begin = 0, end = 1; end < count; begin = end++) {
      while (end < count && prefix(end) == prefix(begin)) ++end;
      if (end - begin > 1)
        sort_in_cache(values + begin * Records::size(), spare + begin * Records::size(), end - begin, false);
    }
  }

  const WholeCall& call_;
  Index* counts_;
  const Index word_;
};
