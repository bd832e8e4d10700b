// The ways to run a map. The last two are there only for a step that cuda/nests.hpp has rewritten.
#include "patches.hpp"

extern "C" const Index team_size, row_length;
extern "C" const Index table_entries;  // See cuda/tables.cpp.
Element step_in_team __asm__("lambdajit.step_in_team");
void patch(void* arguments, int row, int column, const Word* slots) noexcept __asm__("lambdajit.patch");

namespace {

void for_each_entry(Elements elements, Element* function) {
  __syncthreads();
#pragma nounroll
  for (Index k = thread(); k < table_entries; k += block_size) elements.call(function, k, nullptr);
  __syncthreads();
}

}  // namespace

// One group of steps per thread, unless the tuner has made the grid smaller than that needs.
extern "C" void kernel_map(const Launch& launch) {
  const Elements elements = elements_of(launch);
  const Groups groups(launch);
  const Index own = grid_thread();
  if (table_entries != 0) for_each_entry(elements, start);
#pragma nounroll
  for (Index group = own; group < groups.count; group += grid_threads()) {
#pragma unroll
    for (Index k = 0; k < width; ++k) elements.call(step, groups.step_of(group) + k, nullptr);
  }
  if (width > 1 && own < groups.others()) elements.call(step, groups.other(own), nullptr);
  if (table_entries != 0) for_each_entry(elements, combine);
}

extern "C" void kernel_teams(const Launch& launch) {
#pragma nounroll
  for (Index i = launch.begin + grid_thread() / team_size; i < launch.end; i += grid_threads() / team_size)
    elements_of(launch).call(step_in_team, i, nullptr);
}

extern "C" void kernel_patches(const Launch& launch) {
  const Elements elements = elements_of(launch);
  const long extents[] = {1, 0, row_length};
  for_each_patch(launch, extents, [&](Index, Index row, Index column) {
    if (column >= row_length) return;
    const auto step_at = [&](Index k) {
      return (row + k / patch_width) * row_length + column + k % patch_width;
    };
    const Index size = patch_depth * patch_width;
    if (step_at(0) >= launch.begin && step_at(size - 1) < launch.end)
      return patch(elements.arguments, int(row), int(column), elements.slots);
#pragma nounroll
    for (Index k = 0; k < size; ++k) {
      if (step_at(k) >= launch.begin && step_at(k) < launch.end) elements.call(step, step_at(k), nullptr);
    }
  });
}
