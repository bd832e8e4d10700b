// A thread computes a patch of positions, written out in full, and stores them together. So a neighbour that
// several of them read is loaded once and stays in a register, and the loads along a row merge into vectors.
// What the patches share comes from the first-level cache, with no barrier.
#include "../stencil.hpp"
#include "patches.hpp"

extern "C" const Index z_radius, y_radius, x_radius;

namespace {

// In a patch, `column` says which of its columns the position is in. Elsewhere it is negative.
struct PatchVisit : Visit {
  Index column;
};

struct Patch {
  const Launch& launch;
  const lambdajit_shape& shape;
  Index z, y, x;

  PatchVisit visit(Index layer, Index column) const {
    return {{{{z + (rank == 3 ? layer : 0), y + (rank == 2 ? layer : 0),
               x + column + (rank == 1 ? layer * block_size * patch_width : 0)},
              {},
              3},
             elements_of(launch)},
            column};
  }

  bool covers(const Visit& visit) const {
    const long* at = visit.place.position;
    const Index own = (at[0] * shape.extents[1] + at[1]) * shape.extents[2] + at[2];
    return at[1] < shape.extents[1] && at[2] < shape.extents[2] && own >= launch.begin && own < launch.end;
  }

  bool is_whole() const { return covers(visit(0, 0)) && covers(visit(patch_depth - 1, patch_width - 1)); }

  void compute_together() const {
    char* values = LOCAL_VALUES(patch_depth * patch_width);
#pragma unroll
    for (Index k = 0; k < patch_depth * patch_width; ++k) {
      PatchVisit at = visit(k / patch_width, k % patch_width);
      at.elements.call(step, 0, values + k * value_size, &at);
    }
#pragma unroll
    for (Index k = 0; k < patch_depth * patch_width; ++k) {
      PatchVisit at = visit(k / patch_width, k % patch_width);
      at.elements.call(store, 0, values + k * value_size, &at);
    }
  }

  void compute_singly() const {
    char* value = LOCAL_VALUES(1);
#pragma nounroll
    for (int k = 0; k < patch_depth * patch_width; ++k) {
      PatchVisit at = visit(k / int(patch_width), k % int(patch_width));
      if (!covers(at)) continue;
      at.column = -1;
      bool is_inner = is_light == 0;  // Otherwise few positions come here.
#pragma unroll
      for (int axis = 0; axis < 3; ++axis)
        is_inner &= at.place.position[axis] >= shape.low[axis] && at.place.position[axis] < shape.high[axis];
      if (is_inner) {
        at.place.checked_axes = 0;
        at.elements.call(step, 0, value, &at);
      } else {
        at.elements.call(step, 0, value, &at);
      }
      at.elements.call(store, 0, value, &at);
    }
  }
};

}  // namespace

extern "C" void kernel_tap(void* into, const Visit& visit, Index field, Index size, Index dz, Index dy,
                           Index dx) {
  char* values = LOCAL_VALUES(1);
  PatchVisit from = static_cast<const PatchVisit&>(visit);
  // The patch's own columns are inside every input, and only without a rule do their loads merge.
  if (from.column >= 0 && Word(from.column + dx) < Word(patch_width)) from.place.checked_axes = 2;
  from.load_from_grids(values, dz, dy, dx);
  __builtin_memcpy(into, values + field, size);
}

extern "C" void kernel_patches(const Launch& launch) {
  const lambdajit_shape shape = shape_of(elements_of(launch), z_radius, y_radius, x_radius);
  for_each_patch(launch, shape.extents, [&](Index z, Index y, Index x) {
    const Patch patch{launch, shape, z, y, x};
    is_light != 0 && patch.is_whole() ? patch.compute_together() : patch.compute_singly();
  });
}
