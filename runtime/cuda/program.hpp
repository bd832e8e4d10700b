// A kernel's code as loaded on a device, and what the host must know to launch it.
#pragma once

#include <vector>

#include "lambdajit/abi.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/proof/summary.hpp"

namespace lambdajit::cuda {

// Where things are among the words that follow a `Launch`. The slots come first.
struct WordMap {
  explicit WordMap(const Summary& summary)
      : stop(summary.slots.size()),
        bases(stop + 1),
        marks(bases + summary.bases.size()),
        addresses(marks + summary.bases.size()) {}

  std::uint32_t stop;       // The device's address of the `Stop`.
  std::uint32_t bases;      // For each base, where it lies on the device...
  std::uint32_t marks;      // ...and where the marks of its writes lie.
  std::uint32_t addresses;  // The program's address table.
};

// A kernel takes at most 4 KiB of parameters. With more, it takes their address.
inline constexpr std::size_t most_parameter_bytes = 4096;

struct Shape {
  lambdajit_skeleton skeleton;  // A map with cells is a reduction of those.
  std::uint32_t value_size;
  std::uint32_t width;
  std::uint32_t key_bytes;
  std::uint32_t may_stop;
  std::uint32_t tile_bytes;  // Of a stencil, in shared memory.
  std::uint32_t block;       // Threads in a block.
  std::uint32_t is_tunable;  // Width, block and grid may be anything, and the result stays as promised.
};

struct Program {
  Shape shape;
  Module module;
  std::vector<const void*> addresses;
  mutable bool has_cache_preference = false;  // The driver keeps one from launch to launch.
};

}  // namespace lambdajit::cuda
