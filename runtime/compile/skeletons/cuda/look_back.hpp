// The single-pass prefix of Merrill and Garland. A block publishes its tile's sum at once, and its prefix as
// soon as it knows it; it finds that from the nearest prefix before it and the sums in between.
//
// A published value travels in words, each with 32 of its bits and a tag that says which value it is. A
// reader that finds the same tag in all of them has the whole value, so no size of value needs a fence.
#pragma once

#include "between_blocks.hpp"

extern "C" const Index may_regroup;
extern "C" const Index carry_size;  // Of what the tiles add up: the kernel's values, or counts.

#define LOCAL_CARRY() LOCAL_BYTES(carry_size)

inline void copy_carry(char* to, const char* from) { __builtin_memcpy(to, from, round_up(carry_size, 4)); }

class TileStates {
 public:
  enum Tag : unsigned { nothing_yet, sum, prefix };

  explicit TileStates(const Launch& launch) : words_(global<Word>(launch.scratch + tile_states_offset)) {}

  void publish(Index tile, const char* value, Tag tag) const {
    if (lane() != 0) return;
#pragma unroll
    for (Index k = 0; k < length(); ++k)
      store_relaxed(words_ + tile * length() + k,
                    Word(tag) << 32 | reinterpret_cast<const unsigned*>(value)[k]);
  }

  // Gives each lane the value of one of the 32 tiles before `end`, from the last prefix among them on. Gives
  // the lane that has that prefix, or -1 if all are sums.
  int read_window(Index end, char* value) const {
    const Index tile = end - 32 + lane();
    for (;; pause()) {
      const Tag tag = tile >= 0 ? read(tile, value) : sum;
      const unsigned prefixes = ballot(tag == prefix);
      if (ballot(tag == nothing_yet) <= prefixes) return prefixes != 0 ? 31 - __builtin_clz(prefixes) : -1;
    }
  }

 private:
  static Index length() { return tile_state_size(carry_size) / 8; }

  Tag read(Index tile, char* value) const {
    unsigned tags = sum | prefix;
#pragma unroll
    for (Index k = 0; k < length(); ++k) {
      const Word word = load_relaxed(words_ + tile * length() + k);
      reinterpret_cast<unsigned*>(value)[k] = unsigned(word);
      tags &= word >> 32;
    }
    return Tag(tags);
  }

  Word* words_;
};

template <class Fold>
void fold_windows_backwards(TileStates states, Index tile, char* before, Fold fold) {
  char* own = LOCAL_CARRY();
  char* other = LOCAL_CARRY();
  for (Index end = tile;; end -= 32) {
    const int first = states.read_window(end, own);
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      shuffle(other, own, lane() - distance, carry_size);
      if (lane() - distance < larger(first, 0)) continue;
      fold(other, own);
      copy_carry(own, other);
    }
    shuffle(other, own, 31, carry_size);
    if (end != tile) fold(other, before);
    copy_carry(before, other);
    if (first >= 0) return;
  }
}

// Folded one by one, the result is the same whichever prefix happened to be ready.
template <class Fold>
void fold_tiles_in_order(TileStates states, Index tile, char* before, Fold fold) {
  char* own = LOCAL_CARRY();
  char* other = LOCAL_CARRY();
  bool has_prefix = false;
  for (Index end = tile; end <= tile; end += has_prefix ? 32 : -32) {
    const int first = states.read_window(end, own);
    if (first >= 0) shuffle(before, own, first, carry_size);
    has_prefix = has_prefix || first >= 0;
#pragma nounroll
    for (int source = first + 1; has_prefix && source < 32; ++source) {
      shuffle(other, own, source, carry_size);
      fold(before, other);
    }
  }
}

// For the first warp, all of whose lanes hold the tile's `sum`. Gives them all that comes `before` the tile;
// in tile 0 that is left as it is, and counts only `with_first`.
template <class Fold>
void look_back(const Launch& launch, Index tile, char* sum, char* before, bool with_first, Fold fold) {
  char* prefix = LOCAL_CARRY();
  const TileStates states(launch);
  if (tile > 0) {
    states.publish(tile, sum, TileStates::sum);
    may_regroup != 0 ? fold_windows_backwards(states, tile, before, fold)
                     : fold_tiles_in_order(states, tile, before, fold);
  }
  copy_carry(prefix, sum);
  if (tile > 0 || with_first) {
    copy_carry(prefix, before);
    fold(prefix, sum);
  }
  states.publish(tile, prefix, TileStates::prefix);
}
