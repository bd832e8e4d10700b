// Queues a program's kernels on a stream.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "runtime/cuda/program.hpp"
#include "runtime/skeletons/cuda/launch.hpp"

namespace lambdajit::cuda {

struct Launcher {
  const Program& program;
  Stream stream;
  llvm::MutableArrayRef<std::uint64_t> words;  // Starting with room for a `Launch`.
  Address spill;                               // Room for the words, if they are too many for a parameter.

  // `launch.arguments` is left as the words have it.
  llvm::Error operator()(const char* kernel, std::int64_t blocks, Launch launch,
                         std::size_t shared_bytes = 0) const;
};

// The kernels of one skeleton, for the steps of one piece.
struct Sequence {
  const Shape& shape;
  const lambdajit_call& call;
  std::int64_t begin, end;
  std::int64_t most_blocks;  // For a reduction.

  std::size_t scratch_size() const;
  // The piece's total is read from `total_in` and left at `total_out`.
  llvm::Error queue(const Launcher& launch, Address scratch, Address total_in, Address total_out) const;
};

}  // namespace lambdajit::cuda
