#pragma once

namespace lambdajit::stencil {

// The CPU takes a tile through all the planes of a piece before it starts the next.
struct Tile {
  long rows, columns;
  long radius[3];
};

}  // namespace lambdajit::stencil
