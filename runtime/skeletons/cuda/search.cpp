// The grid sweeps the range from its start. A thread stops once it is past the best match so far.
#include "threads.hpp"

extern "C" void kernel_search(const Launch& launch) {
  constexpr Index tests_per_look = 4;
  const Elements elements = elements_of(launch);
  Index* best = global<Index>(launch.to);
  for (Index i = grid_thread(); i < *static_cast<volatile Index*>(best);) {
    Index found = launch.end;
#pragma unroll
    for (Index k = 0; k < tests_per_look; ++k, i += grid_threads()) {
      if (i < launch.end && elements.test(i)) found = smaller(found, i);
    }
    if (found < launch.end) __nvvm_atom_min_gen_l(best, found);
  }
}
