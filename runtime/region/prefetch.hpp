// Most stages of a sweep work within the cache, and would leave memory idle. So stencils among them prefetch,
// line by line, what the other stages will need from memory in the next band. That takes a fifth off a
// separable blur.
#pragma once

#include "runtime/region/window.hpp"

namespace lambdajit::region {

// The place in an array that a stage has reached, for each place of the front.
struct Stream {
  std::int64_t origin, pitch;

  std::int64_t at(std::int64_t front) const { return origin + front * pitch; }
};

struct Prefetcher {
  std::size_t stage;
  Stream output;
  std::uint32_t window;                  // That holds the output, or `absent`.
  llvm::SmallVector<Stream, 2> streams;  // One or two.
};

llvm::SmallVector<Prefetcher, 4> share_prefetching(const Sweep& sweep, llvm::ArrayRef<Window> windows);

}  // namespace lambdajit::region
