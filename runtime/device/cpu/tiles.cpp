#include "runtime/device/cpu/tiles.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "runtime/base/machine.hpp"
#include "runtime/proof/stencil_geometry.hpp"

namespace lambdajit::cpu {
namespace {

using stencil::Geometry;

constexpr std::int64_t fewest_tile_rows = 8;
constexpr std::int64_t fewest_tile_columns = 256;
constexpr std::int64_t pieces_per_thread = 4;

// The output and the lines being prefetched need room too.
std::int64_t tile_bytes() { return second_level_cache() / 4; }

Tile default_tile(const Geometry& geometry, Radius radius) {
  Tile tile{geometry.output().extents[1], geometry.output().extents[2], {}};
  for (int axis = 0; axis < 3; ++axis) tile.radius[axis] = distance_of(radius[axis]);
  if (geometry.rank() == 1 || llvm::is_contained(radius, any_radius)) return tile;
  std::int64_t bytes = 0;  // Of one position, in all the planes within the radius.
  for (const lambdajit_grid& input : geometry.inputs()) bytes += input.element_size * (2 * radius[0] + 1);
  const std::int64_t positions = tile_bytes() / bytes;
  const std::int64_t rows = 2 * radius[1] + (radius[0] > 0 ? fewest_tile_rows : 1);
  const std::int64_t across =
      llvm::divideCeilSigned(tile.columns, std::max(positions / rows, fewest_tile_columns));
  if (across > 1) tile.columns = llvm::alignTo(llvm::divideCeilSigned(tile.columns, across), 64);
  if (radius[0] > 0 && across > 0)
    tile.rows = std::max(positions / tile.columns - 2 * radius[1], fewest_tile_rows);
  return tile;
}

}  // namespace

void offer_tiles(const Task& task, tune::Choices& choices) {
  const Geometry geometry(task.call.arguments);
  const auto offer = [&](Knob knob, int axis, std::initializer_list<std::int32_t> sizes) {
    for (const std::int32_t size : sizes) {
      if (axis > geometry.slowest_axis() && size < 4 * geometry.output().extents[axis])
        choices[knob].push_back(size);
    }
  };
  offer(Knob::tile_rows, 1, {8, 32, 128, 512});
  offer(Knob::tile_columns, 2, {1024, 4096, 16384});
}

Tile tile_for(const Task& task) {
  Tile tile = default_tile(Geometry(task.call.arguments), task.radius);
  if (task.tuning[Knob::tile_rows] != 0) tile.rows = task.tuning[Knob::tile_rows];
  if (task.tuning[Knob::tile_columns] != 0) tile.columns = task.tuning[Knob::tile_columns];
  return tile;
}

std::int64_t grain_in_slabs(const Task& task, std::int64_t wanted) {
  const Geometry geometry(task.call.arguments);
  if (geometry.rank() == 3)
    wanted = std::max(wanted, (task.end - task.begin) / (pieces_per_thread * task.threads));
  const std::int64_t slab = geometry.steps_per_slab();
  return wanted >= slab ? wanted / slab * slab : wanted;
}

}  // namespace lambdajit::cpu
