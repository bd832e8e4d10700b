// Threads stride through the groups, so the input is read once and coalesced.
#include "fold.hpp"

extern "C" void kernel_reduce(const Launch& launch) {
  char* total = LOCAL_VALUES(1);
  char* initial = LOCAL_VALUES(1);
  const Elements elements = elements_of(launch);
  const Groups groups(launch);
  const Index own = grid_thread();
  clear(total);
  if (own < groups.count) {
    elements.call(start, groups.step_of(own), total);
#pragma unroll
    for (Index k = 1; k < width; ++k) elements.call(step, groups.step_of(own) + k, total);
    for (Index group = own + grid_threads(); group < groups.count; group += grid_threads()) {
#pragma unroll
      for (Index k = 0; k < width; ++k) elements.call(step, groups.step_of(group) + k, total);
    }
  }
  if (width > 1 && own < groups.others()) {
    if (own < groups.count) {
      elements.call(step, groups.other(own), total);
    } else {
      elements.call(start, groups.other(own), total);
    }
  }
  const Index busy = larger(groups.count, groups.others()) - block() * block_size;
  const auto fold = [&](char* into, char* part) { elements.fold(into, part); };
  fold_block(total, busy, fold);
  if (own == 0) {
    get_initial_total(launch, initial);
    fold(initial, total);
    copy(total, initial);
  }
  fold_grid(launch, total, fold);
}
