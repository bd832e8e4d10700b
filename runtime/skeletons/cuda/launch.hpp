// What the host and the GPU's skeletons agree on.
#pragma once

namespace lambdajit::cuda {

inline constexpr int block_threads = 256;
inline constexpr int block_warps = block_threads / 32;

inline constexpr int radix_digits = 256;
inline constexpr int merged_per_thread = 8;

// Of the part of a look-back's scratch memory that starts as zeros.
constexpr long tile_states_size(long tiles) { return (8 + 4 * tiles + 15) / 16 * 16; }

// Every kernel's one parameter starts with this; the slots follow.
struct Launch {
  long begin, end;
  unsigned long arguments;  // The host's address, for its value alone.
  unsigned long from, to, scratch;
  long detail;  // Each kernel has its own use for this.
};

// Filled in by the first thread that cannot go on.
struct Stop {
  enum : unsigned long { none, needs_host, trap };
  unsigned long callee;  // One of the above, or the host function that ends the program.
  unsigned long arguments[4];
};

}  // namespace lambdajit::cuda
