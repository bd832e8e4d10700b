// Queues a program's kernels on a stream.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "runtime/device/cuda/program.hpp"
#include "runtime/model/cuda/launch.hpp"

namespace lambdajit::cuda {

struct Launcher {
  const Program& program;
  Stream stream;
  Address counters;
  llvm::MutableArrayRef<std::uint64_t> words;  // Starting with room for a `Launch`.
  Address spill;                               // Room for the words, if they are too many for a parameter.
  std::int32_t cache = 0;                      // The value of that knob.

  // `launch.arguments` is left as the words have it.
  llvm::Error operator()(const char* kernel, std::int64_t blocks, Launch launch,
                         std::size_t shared_bytes = 0) const;
};

}  // namespace lambdajit::cuda
