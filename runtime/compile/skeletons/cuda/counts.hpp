// How many values the warps before this one keep, in all tiles.
#pragma once

#include "look_back.hpp"

inline Index& count_of(int warp) { return *reinterpret_cast<Index*>(block_value(warp, 8)); }

// For the first warp. Turns each warp's count into the count of all before it.
inline void count_before(const Launch& launch, Index tile) {
  const int own = lane() < warps() ? int(count_of(lane())) : 0;
  const int running = running_sum(own);
  Index sum = from_lane(running, 31);
  Index before = 0;
  // With `is_narrow` only the low halves travel, and the high ones stay zero.
  look_back(launch, tile, reinterpret_cast<char*>(&sum), reinterpret_cast<char*>(&before), true,
            [](char* into, const char* part) {
              Index a = 0, b = 0;
              copy_carry(reinterpret_cast<char*>(&a), into);
              copy_carry(reinterpret_cast<char*>(&b), part);
              a += b;
              copy_carry(into, reinterpret_cast<char*>(&a));
            });
  if (lane() < warps()) count_of(lane()) = before + running - own;
  if (lane() == 0 && tile == blocks() - 1) *global<Index>(launch.to) = before + sum;
}
