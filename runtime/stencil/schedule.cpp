#include "runtime/stencil/schedule.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>

#include "runtime/cpu/traffic.hpp"
#include "runtime/skeletons/cpu/tile.hpp"

namespace lambdajit::stencil {
namespace {

constexpr std::int64_t fewest_tile_rows = 8;
constexpr std::int64_t fewest_tile_columns = 256;
constexpr std::int64_t pieces_per_thread = 4;

// The output and the lines being prefetched need room too.
std::int64_t tile_bytes() { return cpu::second_level_cache() / 4; }

Tile default_tile(const Geometry& geometry, Radius radius) {
  Tile tile{geometry.output().extents[1], geometry.output().extents[2], {}};
  for (int axis = 0; axis < 3; ++axis) tile.radius[axis] = distance(radius[axis]);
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

StencilMode mode_of(const Evaluation& evaluation, bool on_gpu) {
  if (evaluation.stencil == nullptr) return {};
  const Geometry geometry(evaluation.stencil);
  const auto is_aligned = [](const lambdajit_grid& grid) {
    return grid.steps[2] == 1 && grid.strides[2] == grid.element_size &&
           (grid.strides[0] | grid.strides[1] | grid.origins[2] * grid.strides[2]) % 16 == 0;
  };
  return {.output_size = std::uint32_t(geometry.output().element_size),
          .rank = std::uint32_t(geometry.rank()),
          .radius = on_gpu ? evaluation.radius : Radius{},
          .has_aligned_rows =
              on_gpu && is_aligned(geometry.output()) && llvm::all_of(geometry.inputs(), is_aligned)};
}

void append_tile(Evaluation& evaluation) {
  evaluation.slots.append(sizeof(Tile) / 8, 0);
  set_tile(evaluation, {});
}

void offer_tiles(const Evaluation& evaluation, tune::Choices& choices) {
  if (evaluation.stencil == nullptr) return;
  const Geometry geometry(evaluation.stencil);
  const auto offer = [&](Knob knob, int axis, std::initializer_list<std::int32_t> sizes) {
    for (const std::int32_t size : sizes) {
      if (axis > geometry.slowest_axis() && size < 4 * geometry.output().extents[axis])
        choices[knob].push_back(size);
    }
  };
  offer(Knob::tile_rows, 1, {8, 32, 128, 512});
  offer(Knob::tile_columns, 2, {1024, 4096, 16384});
}

void set_tile(Evaluation& evaluation, const Tuning& tuning) {
  Tile tile = default_tile(Geometry(evaluation.stencil), evaluation.radius);
  if (tuning[Knob::tile_rows] != 0) tile.rows = tuning[Knob::tile_rows];
  if (tuning[Knob::tile_columns] != 0) tile.columns = tuning[Knob::tile_columns];
  std::memcpy(evaluation.slots.end() - sizeof tile / 8, &tile, sizeof tile);
}

void set_prefetches(llvm::MutableArrayRef<std::uint64_t> slots, std::int64_t first, std::int64_t second) {
  static_assert(offsetof(Tile, ahead) + sizeof(Tile::ahead) == sizeof(Tile));
  slots.end()[-2] = first;
  slots.end()[-1] = second;
}

std::string describe_radius(const Evaluation& evaluation) {
  if (evaluation.stencil == nullptr) return {};
  llvm::SmallVector<std::string, 3> radii;
  for (const std::uint16_t radius :
       llvm::ArrayRef(evaluation.radius).take_back(Geometry(evaluation.stencil).rank()))
    radii.push_back(radius == any_radius ? "unknown" : std::to_string(radius));
  return "; the radius is " + llvm::join(radii, " x ");
}

std::int64_t grain(const Geometry& geometry, std::int64_t wanted, std::int64_t steps, int threads) {
  if (geometry.rank() == 3) wanted = std::max(wanted, steps / (pieces_per_thread * threads));
  const std::int64_t slab = geometry.steps_per_slab();
  return wanted >= slab ? wanted / slab * slab : wanted;
}

}  // namespace lambdajit::stencil
