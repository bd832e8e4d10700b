// A warp brings its values into shared memory row by row, so that the loads coalesce whatever the iterator.
// There each thread scans `width` consecutive ones; that is odd, so no two threads meet in a bank. Threads
// that have values come first, so no identity is needed.
#include "look_back.hpp"
#include "stretch.hpp"

namespace {

struct Sum {
  Elements elements;
  char* value;
  bool is_set;

  void append(const char* part) {
    char* own = LOCAL_VALUES(1);
    copy(own, part);
    is_set ? elements.fold(value, own) : copy(value, own);
    is_set = true;
  }
};

// Turns the totals of the lanes that have one into their running sums.
void scan_warp(Elements elements, char* total, bool has_total) {
  char* other = LOCAL_VALUES(1);
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    shuffle(other, total, lane() - distance);
    if (lane() < distance || !has_total) continue;
    elements.fold(other, total);
    copy(total, other);
  }
}

// For the first warp. Turns the warps' sums into running ones, and puts all before the tile behind them.
void scan_tile(const Launch& launch, Index tile, bool has_init) {
  char* total = LOCAL_VALUES(1);
  char* before = LOCAL_VALUES(1);
  const Elements elements = elements_of(launch);
  const int busy = int(smaller(pieces_of(launch.end - tile * block_size * width, 32 * width), warps()));
  clear(total);
  if (lane() < busy) copy(total, block_value(lane()));
  scan_warp(elements, total, lane() < busy);
  if (lane() < busy) copy(block_value(lane()), total);
  shuffle(total, total, busy - 1);
  clear(before);
  if (has_init) get_initial_total(launch, before);
  look_back(launch, tile, total, before, has_init,
            [&](char* into, char* part) { elements.fold(into, part); });
  if (lane() == 0) copy(block_value(warps()), before);
}

}  // namespace

extern "C" void kernel_scan(const Launch& launch) {
  char* total = LOCAL_VALUES(1);
  char* in_warp = LOCAL_VALUES(1);
  char* value = LOCAL_VALUES(1);
  const Elements elements = elements_of(launch);
  const bool has_init = launch.detail != 0;
  const Index tile = claim_tile(launch.scratch);
  const Stretch stretch(launch, tile);
  stretch.for_each_row(
      [&](int at, char* into) { return elements.call(step, stretch.first + at, into), true; },
      [&](int at, const char* loaded, bool) { copy(Stretch::value(at), loaded); });
  sync_warp();

  const int own = int(smaller(stretch.count - lane() * width, width));
  const auto own_value = [](int k) { return Stretch::value(lane() * int(width) + k); };
  clear(total);
  if (own > 0) copy(total, own_value(0));
  for_each_below(own, 1, [&](int k) { Sum{elements, total, true}.append(own_value(k)); });
  scan_warp(elements, total, own > 0);
  shuffle(in_warp, total, lane() - 1);
  if (own > 0 && lane() * width + own == stretch.count) copy(block_value(warp()), total);
  __syncthreads();
  if (warp() == 0) scan_tile(launch, tile, has_init);
  __syncthreads();

  if (own > 0) {
    Sum sum{elements, total, false};
    if (tile > 0 || has_init) sum.append(block_value(warps()));
    if (warp() > 0) sum.append(block_value(warp() - 1));
    if (lane() > 0) sum.append(in_warp);
    const auto advance = [&](int k) {
      copy(value, own_value(k));
      if (is_exclusive != 0) copy(own_value(k), total);
      sum.append(value);
      if (is_exclusive == 0) copy(own_value(k), total);
    };
    advance(0);
    for_each_below(own, 1, advance);
  }
  sync_warp();
  stretch.for_each_row([&](int at, char* into) { return copy(into, Stretch::value(at)), true; },
                       [&](int at, char* result, bool exists) {
                         if (exists) elements.call(store, stretch.first + at, result);
                       });
}
