// The part of the C boundary that describes a stencil. The skeletons read this too, so it includes nothing.
//
// There are always three axes, the slowest first. A grid with fewer has leading axes of one element.
#pragma once

extern "C" {

enum lambdajit_rule : int {
  lambdajit_clamp,
  lambdajit_periodic,
  lambdajit_mirror,
  lambdajit_constant,
  lambdajit_halo,
};

// Position p with offset d is element `origin + p * step + d` of a parent, whose edges the rule applies to.
struct lambdajit_grid {
  char* data;  // The parent's first element.
  long element_size;
  long extents[3];
  long origins[3];
  long steps[3];
  long sizes[3];    // Of the parent...
  long strides[3];  // ...and these too, in bytes.
};

// The arguments of a call with `lambdajit_call_stencil` start with this, and the inputs' grids follow.
struct lambdajit_stencil {
  int rank;
  lambdajit_rule rule;
  long input_count;
  lambdajit_grid output;
};

// The `part` of a stencil's element functions.
//   step    computes the output's value at `position`
//   load    reads every input at `position` and `offsets`, into one struct
//   store   writes the output's value at `position`
//   shape   takes a radius in `offsets`, and gives a `lambdajit_shape`
struct lambdajit_place {
  long position[3];
  long offsets[3];
  int checked_axes;  // Along this many axes, from the slowest on, the offset may lead past an edge.
};

struct lambdajit_shape {
  long extents[3];
  long low[3], high[3];  // The interior: no offset within the radius leads from there past an edge.
  char* output;          // At position zero.
  long output_strides[3];
};

// Copies the `size` bytes at `field` of what `load` would give for these offsets. Only embedded code calls
// this: the plugin leaves out the body, analysis reads the offsets, and each skeleton has its own.
inline void lambdajit_tap(void* /*into*/, const lambdajit_place* /*place*/, long /*field*/, long /*size*/,
                          long /*dz*/, long /*dy*/, long /*dx*/) noexcept {}

// Gives the message of an error in the grids, or null.
__attribute__((visibility("default"))) const char* lambdajit_check_stencil(const lambdajit_stencil* stencil);

}  // extern "C"
