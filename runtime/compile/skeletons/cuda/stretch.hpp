// A warp's part of a tile: `width` rows of 32 consecutive steps, and room for their values in shared memory.
#pragma once

#include "threads.hpp"

struct Stretch {
  Stretch(const Launch& launch, Index tile)
      : first((tile * block_size + 32 * warp()) * width),
        count(int(larger(smaller(launch.end - first, capacity()), 0))) {}

  static int capacity() { return int(32 * width); }
  bool is_full() const { return count == capacity(); }
  static char* value(int at) {
    return shared(shared_head_size(block_size, larger(value_size, 8)) +
                  (warp() * capacity() + at) * int(value_size));
  }

  // For this lane's place in each row, calls `use(at, value, load(at, value))`; past `count` that is false
  // instead. Where it can, it starts all the loads before it uses one.
  template <class Load, class Use>
  void for_each_row(Load load, Use use) const {
    char* values = LOCAL_VALUES(is_light != 0 ? width : 1);
    auto* answers = reinterpret_cast<bool*>(LOCAL_BYTES(width));
    char* single = LOCAL_VALUES(1);
    if (is_light != 0 && is_full()) {
#pragma unroll
      for (int row = 0; row < width; ++row) answers[row] = load(32 * row + lane(), values + row * value_size);
#pragma unroll
      for (int row = 0; row < width; ++row) use(32 * row + lane(), values + row * value_size, answers[row]);
      return;
    }
    clear(single);
#pragma nounroll
    for (int at = lane(); at - lane() < count; at += 32) use(at, single, at < count && load(at, single));
  }

  Index first;
  int count;
};

// Calls `visit(k)` for each k in [from, count), where `count` is at most `width`.
template <class Visit>
void for_each_below(int count, int from, Visit visit) {
  if (is_light != 0 && count == width) {
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (k >= from) visit(k);
    }
  } else {
#pragma nounroll
    for (int k = from; k < count; ++k) visit(k);
  }
}
