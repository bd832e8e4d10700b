#pragma once

namespace lambdajit::cpu {

// The CPU takes a tile through all the planes of a piece before it starts the next.
struct Tile {
  long rows, columns;
  long radius[3];
  // Unless zero: the memory this far from each line of the output is prefetched, for a later call.
  long ahead[2];
};

}  // namespace lambdajit::cpu
