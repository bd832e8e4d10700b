// One group of steps per thread, unless the tuner has made the grid smaller than that needs.
#include "threads.hpp"

extern "C" void kernel_map(const Launch& launch) {
  const Elements elements = elements_of(launch);
  const Groups groups(launch);
  const Index own = grid_thread();
#pragma nounroll
  for (Index group = own; group < groups.count; group += grid_threads()) {
#pragma unroll
    for (Index k = 0; k < width; ++k) elements.call(step, groups.step_of(group) + k, nullptr);
  }
  if (width > 1 && own < groups.others()) elements.call(step, groups.other(own), nullptr);
}
