// What the host and the GPU's skeletons agree on.
#pragma once

namespace lambdajit::cuda {

// Every kernel's one parameter starts with this. The slots follow, and then the call's initial total.
struct Launch {
  long begin, end;
  unsigned long arguments;  // The host's address, for its value alone.
  unsigned long counters;
  unsigned long from, to, scratch;
  long detail;  // Each kernel has its own use for this.
};

// In the device's memory, and all zeros between kernels that end well.
struct Counters {
  unsigned long stopped;  // Taken by the thread that fills in the `Stop`.
  unsigned long finished_blocks;
  unsigned long best_match;  // Of a search, counted from the end.
};

// Filled in by the first thread that cannot go on.
struct Stop {
  enum : unsigned long { none, needs_host, trap };
  unsigned long callee;  // One of the above, or the host function that ends the program.
  unsigned long arguments[4];
};

inline constexpr unsigned long largest_value = 1024;

constexpr long round_up(long value, long unit) { return (value + unit - 1) / unit * unit; }

// Shared memory starts with a word for the block, a value for each warp, and two more values.
constexpr long shared_head_size(long block, long value_size) {
  return round_up(16 + (block / 32 + 2) * value_size, 16);
}

// A look-back's scratch memory, which starts as zeros: the tiles that have started, then a state for each.
constexpr long tile_state_size(long carry_size) { return round_up(carry_size, 4) * 2; }
constexpr long tile_states_offset = 128;

inline constexpr int radix_digits = 256;
inline constexpr int merged_per_thread = 8;
// Larger values fill whole sectors wherever they go, so a sort does not gather them in shared memory first.
inline constexpr int largest_gathered_value = 32;

// A radix sort's scratch memory. All up to `states` starts as zeros.
struct RadixScratch {
  long key_bytes, count_size, tiles;

  constexpr long row_size() const { return radix_digits * count_size; }
  constexpr long tiles_started(long pass) const { return 8 * pass; }
  constexpr long histogram(long pass) const { return 128 + pass * row_size(); }
  // A row for each tile. Passes take turns with two of these, and each clears the next one's.
  constexpr long states(long pass) const { return histogram(key_bytes) + pass % 2 * tiles * row_size(); }
  constexpr long size() const { return histogram(key_bytes) + 2 * tiles * row_size(); }
};

// A radix pass's shared memory, after the head.
struct RadixShared {
  long block, count_size;

  constexpr long places() const { return shared_head_size(block, count_size); }
  constexpr long ranks() const { return places() + radix_digits * count_size; }
  constexpr long values() const { return ranks() + block / 32 * radix_digits * 4; }
};

// What a block computes of a grid at a time. A thread takes a patch: `width` positions of a row, `depth`
// times along the slowest axis. The threads of a warp lie along a row.
struct PatchTile {
  long rank, block, width, depth;

  constexpr long slabs() const { return depth * (rank == 1 ? block * width : rank == 2 ? block / 32 : 1); }
  constexpr long across(const long* extents) const {
    return rank > 1 ? (extents[2] - 1) / (32 * width) + 1 : 1;
  }
  constexpr long down(const long* extents) const {
    return rank > 2 ? (extents[1] - 1) / (block / 32) + 1 : 1;
  }
};

}  // namespace lambdajit::cuda
