// What the stencils of both devices share.
#pragma once

#include "element.hpp"
#include "lambdajit/stencil_abi.hpp"

Element shape __asm__("lambdajit.shape");

extern "C" const Index rank, output_size;

inline lambdajit_shape shape_of(Elements elements, Index z_radius, Index y_radius, Index x_radius) {
  lambdajit_place place{{}, {z_radius, y_radius, x_radius}, 0};
  lambdajit_shape found;
  elements.call(shape, 0, &found, &place);
  return found;
}

// What a step gets as its place. It hands that on to each tap.
struct Visit {
  lambdajit_place place;
  Elements elements;

  void load_from_grids(char* values, Index dz, Index dy, Index dx) const {
    lambdajit_place wanted{
        {place.position[0], place.position[1], place.position[2]}, {dz, dy, dx}, place.checked_axes};
    elements.call(load, 0, values, &wanted);
  }
};
