// Folds the totals of all threads in the kernel that made them. Threads with no steps have no total, as no
// identity is known, and they come last.
#pragma once

#include "between_blocks.hpp"

// Folds the totals of a block's first `count` threads into thread 0's, with `fold(total, part)`.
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
  if (lane() == 0) copy(block_value(warp()), total);
  __syncthreads();
  if (warp() != 0) return;
  if (lane() < warps()) copy(total, block_value(lane()));
  fold_warp((count + 31) / 32, warps() / 2);
}

// Folds the totals that the blocks' first threads hold, and writes the result to `launch.to`. Whichever block
// finishes last does that, always in the same order.
template <class Fold>
void fold_grid(const Launch& launch, char* total, Fold fold) {
  char* other = LOCAL_VALUES(1);
  if (blocks() > 1) {
    if (thread() == 0) {
      copy(global(launch.scratch) + block() * value_size, total);
      block_word() = finishes_last(launch) ? 1 : 0;
    }
    __syncthreads();
    if (block_word() == 0) return;
    if (thread() < blocks()) copy(total, global(launch.scratch) + thread() * value_size);
    for (Index k = thread() + block_size; k < blocks(); k += block_size) {
      copy(other, global(launch.scratch) + k * value_size);
      fold(total, other);
    }
    fold_block(total, blocks(), fold);
  }
  if (thread() == 0) copy(global(launch.to), total);
}
