// The grid sweeps the range from its start. A thread stops once it is past the best match so far.
#include "between_blocks.hpp"

extern "C" void kernel_search(const Launch& launch) {
  constexpr Index tests_per_look = 4;
  const Elements elements = elements_of(launch);
  Word* best = &counters_of(launch).best_match;
  for (Index i = grid_thread(); i < launch.end - Index(load_relaxed(best));) {
    Index found = launch.end;
#pragma unroll
    for (Index k = 0; k < tests_per_look; ++k, i += grid_threads()) {
      if (i < launch.end && elements.test(i)) found = smaller(found, i);
    }
    if (found < launch.end) __nvvm_atom_max_gen_ul(best, launch.end - found);
  }
  __syncthreads();
  if (thread() != 0 || !finishes_last(launch)) return;
  *global<Index>(launch.to) = launch.end - Index(exchange<Word>(*best, 0));
}
