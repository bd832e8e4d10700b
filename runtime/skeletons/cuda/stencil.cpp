// A block takes a tile at a time. It loads the tile's inputs, with a border as wide as the radius, into
// shared memory; the boundary rule applies only then, and only in a tile at the edge.
#include "../stencil.hpp"
#include "threads.hpp"

extern "C" const Index z_radius, y_radius, x_radius, tile_planes, tile_rows, tile_columns;
extern "C" const Index shares_inputs;  // Otherwise each tap reads the grids.

namespace {

int shared_rows() { return int(tile_rows + 2 * y_radius); }
int shared_columns() { return int(tile_columns + 2 * x_radius); }
int shared_offset(int z, int y, int x) {
  return ((z * shared_rows() + y) * shared_columns() + x) * int(value_size);
}

struct Tile {
  Elements elements;
  Index z, y, x;                            // Its first position...
  Index planes_end, rows_end, columns_end;  // ...and the first that this launch does not cover.

  void load_inputs(int checked_axes) const {
    char* values = LOCAL_VALUES(1);
    const unsigned cells = unsigned(tile_planes + 2 * z_radius) * shared_rows() * shared_columns();
#pragma clang loop unroll_count(2)
    for (unsigned k = thread(); k < cells; k += unsigned(block_size)) {
      const unsigned row = k / shared_columns();
      const Index plane_at = z + row / shared_rows() - z_radius;
      const Index row_at = y + row % shared_rows() - y_radius;
      const Index column_at = x + k % shared_columns() - x_radius;
      if (plane_at >= planes_end + z_radius || row_at >= rows_end + y_radius ||
          column_at >= columns_end + x_radius)
        continue;
      Visit{{{plane_at, row_at, column_at}, {}, checked_axes}, elements, nullptr}.load_from_grids(values, 0,
                                                                                                  0, 0);
      copy(shared(k * value_size), values);
    }
  }

  void compute(const Launch& launch, const lambdajit_shape& shape, int checked_axes) const {
    char* value = LOCAL_VALUES(1);
#pragma clang loop unroll(disable)
    for (unsigned k = thread(); k < tile_planes * tile_rows * tile_columns; k += unsigned(block_size)) {
      const int dx = int(k % tile_columns);
      const int dy = int(k / tile_columns % tile_rows);
      const int dz = int(k / tile_columns / tile_rows);
      const Index own = ((z + dz) * shape.extents[1] + y + dy) * shape.extents[2] + x + dx;
      if (y + dy >= rows_end || x + dx >= columns_end || own < launch.begin || own >= launch.end) continue;
      Visit visit{{{z + dz, y + dy, x + dx}, {}, checked_axes}, elements, nullptr};
      if (shares_inputs != 0)
        visit.in_tile = shared(shared_offset(dz + int(z_radius), dy + int(y_radius), dx + int(x_radius)));
      elements.call(step, 0, value, &visit);
      elements.call(store, 0, value, &visit);
    }
  }
};

}  // namespace

extern "C" void kernel_tap(void* into, const Visit& visit, Index field, Index size, Index dz, Index dy,
                           Index dx) {
  char* values = LOCAL_VALUES(1);
  if (shares_inputs != 0) {
    copy(values, visit.in_tile + shared_offset(int(dz), int(dy), int(dx)));
  } else {
    visit.load_from_grids(values, dz, dy, dx);
  }
  __builtin_memcpy(into, values + field, size);
}

extern "C" void kernel_map(const Launch& launch) {
  const Elements elements = elements_of(launch);
  const lambdajit_shape shape = shape_of(elements, z_radius, y_radius, x_radius);
  // Only the slabs that hold the launch's steps, and their borders, are on the device.
  const Word slab = (rank > 2 ? shape.extents[1] : 1) * (rank > 1 ? shape.extents[2] : 1);
  const Index first = Index(launch.begin / slab);
  const Index last = Index((launch.end - 1) / slab);
  const Tile all{elements,
                 rank == 3 ? first : 0,
                 rank == 2 ? first : 0,
                 rank == 1 ? first : 0,
                 rank == 3 ? last + 1 : 1,
                 rank == 2 ? last + 1 : shape.extents[1],
                 rank == 1 ? last + 1 : shape.extents[2]};
  const auto across = unsigned(pieces_of(all.columns_end - all.x, tile_columns));
  const auto down = unsigned(pieces_of(all.rows_end - all.y, tile_rows));
  const Index tiles = pieces_of(all.planes_end - all.z, tile_planes) * down * across;

#pragma clang loop unroll(disable)
  for (Index number = block(); number < tiles; number += blocks()) {
    Tile tile = all;
    tile.x += Index(Word(number) % across) * tile_columns;
    tile.y += Index(Word(number) / across % down) * tile_rows;
    tile.z += Index(Word(number) / across / down) * tile_planes;
    const bool is_inner =
        tile.z >= shape.low[0] && smaller(tile.z + tile_planes, all.planes_end) <= shape.high[0] &&
        tile.y >= shape.low[1] && smaller(tile.y + tile_rows, all.rows_end) <= shape.high[1] &&
        tile.x >= shape.low[2] && smaller(tile.x + tile_columns, all.columns_end) <= shape.high[2];
    if (shares_inputs == 0) {
      is_inner ? tile.compute(launch, shape, 0) : tile.compute(launch, shape, 3);
      continue;
    }
    is_inner ? tile.load_inputs(0) : tile.load_inputs(3);
    __syncthreads();
    tile.compute(launch, shape, 0);
    __syncthreads();
  }
}
