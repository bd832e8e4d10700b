// A map that goes along the rows of a grid while one of its accesses goes down the columns, as a transpose
// does. Until the JIT has made a nest of it, the order of its steps alone can keep that access in the cache.
#pragma once

#include "runtime/device/host_steps.hpp"

namespace lambdajit::cpu {

inline constexpr std::int64_t turned_tile_rows = 32;

// The steps in a row, or zero if the task is no such map.
inline std::int64_t row_of_turned_grid(const Task& task) {
  constexpr std::int64_t shortest_row = 256, far = 256, near = 16;
  if (task.bound == nullptr || task.call.skeleton != lambdajit_map || task.code.remarks.least_piece != 0 ||
      !task.bound->verdict.independent() || (task.call.kernel->flags & lambdajit_kernel_sets_errno) != 0)
    return 0;
  const Evaluation& evaluation = task.bound->evaluation;
  const bool turns = llvm::any_of(evaluation.grid_prints, [](const GridPrint& print) {
    const PerAxis& pitches = print.address.pitches;
    return std::abs(pitches[0]) >= far && pitches[1] != 0 && std::abs(pitches[1]) <= near;
  });
  return turns && evaluation.grid_extents[0] >= shortest_row ? evaluation.grid_extents[0] + 1 : 0;
}

inline void run_in_tiles(const HostSteps& steps, std::int64_t begin, std::int64_t end, std::int64_t row) {
  constexpr std::int64_t columns = 128;
  for (std::int64_t top = begin; top < end; top += turned_tile_rows * row) {
    const std::int64_t bottom = std::min(top + turned_tile_rows * row, end);
    for (std::int64_t left = 0; left < row; left += columns) {
      for (std::int64_t from = top + left; from < bottom; from += row)
        steps.run(from, std::min(from + std::min(columns, row - left), bottom));
    }
  }
}

}  // namespace lambdajit::cpu
