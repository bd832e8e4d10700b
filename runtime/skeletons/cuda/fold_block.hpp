#pragma once

#include "threads.hpp"

// Folds the totals of a block's first `count` threads into thread 0's, with `fold(total, part)`. The other
// threads have none, as no identity is known. Needs a value of shared memory per warp.
template <class Fold>
void fold_block(char* total, Index count, Fold fold) {
  char* other = LOCAL_VALUES(1);
  const auto fold_warp = [&](Index lanes, int widest) {
#pragma unroll
    for (int distance = widest; distance > 0; distance /= 2) {
      shuffle(other, total, lane() + distance);
      if (lane() < distance && lane() + distance < lanes) fold(total, other);
    }
  };
  fold_warp(count - 32 * warp(), 16);
  if (lane() == 0) copy(shared(warp() * value_size), total);
  __syncthreads();
  if (warp() != 0) return;
  if (lane() < block_size / 32) copy(total, shared(lane() * value_size));
  fold_warp((count + 31) / 32, int(block_size / 64));
}

// For a grid of one block: folds the `launch.end` values at `launch.scratch`.
template <class Fold>
void fold_partials(const Launch& launch, char* total, Fold fold) {
  char* other = LOCAL_VALUES(1);
  clear(total);
  if (thread() < launch.end) copy(total, global(launch.scratch) + thread() * value_size);
  for (Index k = thread() + block_size; k < launch.end; k += block_size) {
    copy(other, global(launch.scratch) + k * value_size);
    fold(total, other);
  }
  fold_block(total, launch.end, fold);
}
