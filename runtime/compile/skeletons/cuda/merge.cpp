// Each thread walks a few steps, from its cut to the next thread's. In a set operation it first walks to
// count. If one misses its cut, the call goes to the host. `launch.detail` is the length of the first range.
#include "../walk.hpp"
#include "counts.hpp"

extern "C" const Index stop_word;

extern "C" void kernel_walk(const Launch& launch) {
  const Walk walk{elements_of(launch), {launch.detail, launch.end - launch.detail}};
  const Index tile = keeps_all() ? block() : claim_tile(launch.scratch);
  const Index begin = (tile * block_size + thread()) * width;
  const Cut from = walk.cut_at(begin);
  Cut to = from_lane(from, lane() + 1);
  if (lane() == 31) to = walk.cut_at(begin + width);

  Index place = begin;
  if (keeps_all()) {
    if (begin == 0) *global<Index>(launch.to) = launch.end;
  } else {
    int kept = 0;
    Cut at = from;
    walk.finish(at, to.passed(), [&](char*) { ++kept; });
    const int running = running_sum(kept);
    if (lane() == 31) count_of(warp()) = running;
    __syncthreads();
    if (warp() == 0) count_before(launch, tile);
    __syncthreads();
    place = count_of(warp()) + running - kept;
  }

  Cut at = from;
  walk.finish(at, to.passed(), [&](char* value) {
    if (place < walk.most_kept()) walk.elements.call(store, place++, value);
  });
  if (at != to) global<Stop>(walk.elements.slots[stop_word])->callee = Stop::needs_host;
}
