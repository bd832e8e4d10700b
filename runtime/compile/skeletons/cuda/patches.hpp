// Hands out the patches of a grid: `launch.detail` tiles of them, from slab `launch.from` on. In one
// dimension that counts in widths.
#pragma once

#include "threads.hpp"

extern "C" const Index patch_rank, patch_width, patch_depth;

template <class Number, class Compute>
void for_each_patch_numbered(const Launch& launch, const long* extents, Compute compute) {
  const PatchTile tile{patch_rank, block_size, patch_width, patch_depth};
  const auto across = Number(tile.across(extents));
  const auto down = Number(tile.down(extents));
#pragma nounroll
  for (auto number = Number(block()); number < Number(launch.detail); number += Number(blocks())) {
    const auto slab =
        Number(launch.from * (tile.rank == 1 ? tile.width : 1) + number / across / down * tile.slabs());
    const auto x = Number((number % across * 32 + lane()) * tile.width);
    Number first[] = {slab, Number(number / across % down * warps() + warp()), x};
    if (tile.rank < 3) first[0] = 0, first[1] = Number(slab + warp() * tile.depth);
    if (tile.rank < 2) first[1] = 0, first[2] = Number(slab + thread() * tile.width);
    compute(Index(first[0]), Index(first[1]), Index(first[2]));
  }
}

// Calls `compute(z, y, x)` with the first position of each of this thread's patches, which may lie outside.
template <class Compute>
void for_each_patch(const Launch& launch, const long* extents, Compute compute) {
  is_narrow != 0 ? for_each_patch_numbered<unsigned>(launch, extents, compute)
                 : for_each_patch_numbered<Word>(launch, extents, compute);
}
