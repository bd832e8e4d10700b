// What the host must know to launch a kernel's code.
#pragma once

#include "runtime/model/skeleton.hpp"
#include "runtime/model/summary.hpp"

namespace lambdajit::cuda {

// Where things are among the words that follow a `Launch`. The slots come first.
struct WordMap {
  explicit WordMap(const Summary& summary)
      : stopped(summary.slots.size()),
        stop(stopped + 1),
        bases(stop + 1),
        marks(bases + summary.bases.size()),
        addresses(marks + summary.bases.size()) {}

  std::uint32_t stopped;    // The address of that counter...
  std::uint32_t stop;       // ...and of the `Stop`.
  std::uint32_t bases;      // For each base, where it lies on the device...
  std::uint32_t marks;      // ...and where the marks of its writes lie.
  std::uint32_t addresses;  // The program's address table. The initial total follows it.
};

// A kernel takes at most 4 KiB of parameters. With more, it takes their address.
inline constexpr std::size_t most_parameter_bytes = 4096;

// The positions of a grid that a thread computes together.
struct Patch {
  std::uint32_t rank = 0;  // Zero if the kernel has no patches.
  std::uint32_t width = 1, depth = 1;
  std::uint32_t columns = 0;  // Of the grid, unless the call is a stencil, which has its own.
};

// How a kernel's steps are laid over the threads.
struct Shape {
  lambdajit_skeleton skeleton;  // A map with cells is a reduction of those.
  std::uint32_t value_size;
  std::uint32_t block = 256;  // Threads in a block.
  std::uint32_t width = 1;    // Steps for each thread.
  Patch patch;
  std::uint32_t team = 0;           // The threads that can share a step, if any can.
  std::uint32_t walks_rows = 0;     // Then only a team's accesses coalesce.
  std::uint32_t table_entries = 0;  // That each block keeps of a histogram.
  std::uint32_t key_bytes = 0;
  std::uint32_t count_size = 8;  // Of a number of steps.
  std::uint32_t is_light = 0;    // A thread's steps are short enough to be written out one after the other.
  std::uint32_t is_tunable = 0;  // Width, block and grid may be anything, and the result stays as promised.
  std::uint32_t blocks_at_once =
      0;  // If not zero, registers are rationed so that a multiprocessor holds these.

  bool is_stencil() const { return patch.rank != 0 && patch.columns == 0; }
  bool counts() const { return skeleton == lambdajit_select || skeleton == lambdajit_merge; }
  // Of what a look-back adds up.
  std::uint32_t carry_size() const { return counts() ? count_size : value_size; }
  std::uint32_t total_words() const { return skeleton_of(skeleton).sums ? (value_size + 7) / 8 : 0; }
};

}  // namespace lambdajit::cuda
