// The single-pass prefix of Merrill and Garland. A block publishes its tile's sum at once, and its prefix as
// soon as it knows it; it finds that from the nearest prefix before it and the sums in between.
//
// Scratch memory, zeroed up to the sums:  | tiles started | a state for each | their sums | their prefixes |
#pragma once

#include "threads.hpp"

extern "C" const Index may_regroup;

enum TileState : int { nothing_yet, has_sum, has_prefix };

// Tiles are handed out as blocks start, so a block waits only for blocks that are running.
inline Index claim_tile(const Launch& launch, Index* shared_word) {
  if (thread() == 0) *shared_word = __nvvm_atom_add_gen_l(global<Index>(launch.scratch), 1);
  __syncthreads();
  return *shared_word;
}

inline Index nearest_prefix(const volatile int* states, Index tile) {
  for (;; tile -= 32) {
    const Index own = tile - 32 + lane();
    int state = has_sum;
    do {
      if (own >= 0) state = states[own];
    } while (ballot(state == nothing_yet) != 0);
    if (const unsigned ready = ballot(state == has_prefix)) return tile - 1 - __builtin_clz(ready);
  }
}

// For the first warp, all of whose lanes hold the tile's `sum`. Gives them all that comes `before` the tile;
// in tile 0 that is left as it is, and counts only `with_first`. The values are counts or the kernel's own.
template <bool AreCounts, class Fold>
void look_back(const Launch& launch, Index tile, char* sum, char* before, bool with_first, Fold fold) {
  char* own = LOCAL_BYTES(AreCounts ? 8 : value_size);
  char* other = LOCAL_BYTES(AreCounts ? 8 : value_size);
  const Index size = AreCounts ? 8 : value_size;
  const auto move = [](char* to, const char* from) {
    AreCounts ? void(*reinterpret_cast<Index*>(to) = *reinterpret_cast<const Index*>(from)) : copy(to, from);
  };
  volatile int* states = global<int>(launch.scratch + 8);
  char* sums = global(launch.scratch + tile_states_size(blocks()));
  char* prefixes = sums + blocks() * size;
  const auto publish = [&](char* values, const char* value, TileState state) {
    if (lane() != 0) return;
    move(values + tile * size, value);
    __nvvm_membar_gl();
    states[tile] = state;
  };

  if (tile > 0) {
    publish(sums, sum, has_sum);
    const Index nearest = nearest_prefix(states, tile);
    __nvvm_bar_warp_sync(whole_warp);
    __nvvm_membar_gl();
    move(before, prefixes + nearest * size);
    for (Index at = nearest + 1; at < tile; at += 32) {
      int count = int(smaller(32, tile - at));
      move(own, sums + (at + smaller(lane(), count - 1)) * size);
      // Folded one by one, the result is the same whichever prefix happened to be ready.
      if (AreCounts || may_regroup != 0) {
        for (int distance = 1; distance < count; distance *= 2) {
          shuffle(other, own, lane() + distance, size);
          if (lane() % (2 * distance) == 0 && lane() + distance < count) fold(own, other);
        }
        count = 1;
      }
      for (int source = 0; source < count; ++source) {
        shuffle(other, own, source, size);
        fold(before, other);
      }
    }
  }
  move(own, tile > 0 || with_first ? before : sum);
  if (tile > 0 || with_first) fold(own, sum);
  publish(prefixes, own, has_prefix);
}
