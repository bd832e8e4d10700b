// The kernels of one skeleton, for the steps of one piece.
#pragma once

#include "runtime/device/cuda/launcher.hpp"

namespace lambdajit::cuda {

struct Sequence {
  const Shape& shape;
  const lambdajit_call& call;
  std::int64_t begin, end;
  std::int64_t multiprocessors;
  std::int64_t most_blocks;  // For a grid whose threads stride through the steps.

  std::size_t scratch_size() const;
  // The piece's total is left at `total_out`. It starts from `total_in`, or if that is zero from the words.
  llvm::Error queue(const Launcher& launch, Address scratch, Address total_in, Address total_out) const;
};

}  // namespace lambdajit::cuda
