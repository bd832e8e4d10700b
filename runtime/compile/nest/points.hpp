// Sees the steps of a map, and the loops inside them, as one nest of planes, rows and columns. All its points
// are independent. It makes no difference how the source gets them: from a flat index or from loops.
#pragma once

#include <llvm/IR/Function.h>

namespace llvm {
class TargetMachine;
}

namespace lambdajit::nest {

enum PointParameter : unsigned {
  point_arguments,
  point_slots,
  point_plane,   // 32 bits...
  point_row,     // ...and within its plane.
  point_column,  // 32 bits for a flat index, and otherwise 64.
  point_lane,    // The last two are for whoever rewrites the function.
  point_scratch,
};

struct Points {
  llvm::Function* point;
  llvm::Function* extent = nullptr;  // Null for a flat index. Else stores a row's two ends at its scratch.
  std::uint32_t columns = 0;         // Zero if rows differ, or their length is no constant.
  std::uint32_t rows_in_step = 1;
  std::uint32_t rows_in_plane = 0;  // Zero if there is only one plane.
};

// The steps must be independent, fit 31 bits, and touch memory only by plain loads and stores.
std::optional<Points> find_points(llvm::Function& step, llvm::TargetMachine& machine);

}  // namespace lambdajit::nest
