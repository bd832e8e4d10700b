// One group of steps per thread.
#include "threads.hpp"

extern "C" void kernel_map(const Launch& launch) {
  const Elements elements = elements_of(launch);
  const Groups groups(launch);
  const Index own = grid_thread();
  if (own < groups.count) {
#pragma unroll
    for (Index k = 0; k < width; ++k) elements.call(step, groups.step_of(own) + k, nullptr);
  }
  if (width > 1 && own < groups.others()) elements.call(step, groups.other(own), nullptr);
}
