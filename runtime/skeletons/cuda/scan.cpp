// Each thread scans `width` consecutive values in registers; shuffles, shared memory and the look-back then
// give it the sum of all before them. Threads that have values come first, so no identity is needed.
//
// Shared memory:  | the tile's number, padded | a sum for each warp | the sum before the tile |
#include "look_back.hpp"

extern "C" void kernel_scan(const Launch& launch) {
  char* values = LOCAL_VALUES(width);
  char* total = LOCAL_VALUES(1);
  char* other = LOCAL_VALUES(1);
  char* before = LOCAL_VALUES(1);
  char* in_warp = LOCAL_VALUES(1);
  const Elements elements = elements_of(launch);
  const auto fold = [&](char* into, char* part) { elements.fold(into, part); };
  const auto warp_sum = [](Index k) { return shared(16 + k * value_size); };
  const Index tile = claim_tile(launch, shared<Index>());
  const Index first = (tile * block_threads + thread()) * width;
  const Index own = launch.end - first;
  const bool has_init = launch.detail != 0;
  // A thread with all its values has no tests between their accesses, so that those merge.
  const auto for_own = [&](auto visit) {
    if (own >= width) {
#pragma unroll
      for (Index k = 0; k < width; ++k) visit(k);
    } else {
#pragma unroll
      for (Index k = 0; k < width - 1; ++k) {
        if (k < own) visit(k);
      }
    }
  };

  clear(total);
  for_own([&](Index k) { elements.call(step, first + k, values + k * value_size); });
  for_own([&](Index k) {
    k == 0 ? copy(total, values) : fold(total, values + k * value_size);
    copy(values + k * value_size, total);
  });
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    shuffle(other, total, lane() - distance);
    if (lane() < distance || own <= 0) continue;
    fold(other, total);
    copy(total, other);
  }
  shuffle(in_warp, total, lane() - 1);
  if (own > 0 && (lane() == 31 || own <= width)) copy(warp_sum(warp()), total);
  __syncthreads();

  if (warp() == 0) {
    const Index warps =
        smaller(pieces_of(launch.end - tile * block_threads * width, 32 * width), block_warps);
    if (lane() == 0) {
      copy(total, warp_sum(0));
      for (Index k = 1; k < warps; ++k) {
        copy(other, warp_sum(k));
        fold(total, other);
        copy(warp_sum(k), total);
      }
    }
    shuffle(total, total, 0);
    clear(before);
    if (has_init) copy(before, global(launch.from));
    look_back<false>(launch, tile, total, before, has_init, fold);
    if (lane() == 0) copy(warp_sum(block_warps), before);
  }
  __syncthreads();
  if (own <= 0) return;

  bool has_before = tile > 0 || has_init;
  copy(before, warp_sum(block_warps));
  const auto append = [&](const char* part) {
    copy(other, part);
    has_before ? fold(before, other) : copy(before, other);
    has_before = true;
  };
  if (warp() > 0) append(warp_sum(warp() - 1));
  if (lane() > 0) append(in_warp);
  for_own([&](Index k) {
    char* value = values + (is_exclusive != 0 ? k - 1 : k) * value_size;
    copy(total, before);
    if (is_exclusive == 0 || k > 0) has_before ? fold(total, value) : copy(total, value);
    elements.call(store, first + k, total);
  });
}
