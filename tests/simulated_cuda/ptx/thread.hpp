// The state of a running kernel: its threads, their blocks and the grid.
#pragma once

#include <optional>

#include "address_space.hpp"
#include "error.hpp"
#include "ptx/meter.hpp"
#include "ptx/program.hpp"

namespace simulated_cuda {

inline constexpr uint32_t warp_size = 32;
inline constexpr uint32_t multiprocessors = 4;
inline constexpr uint32_t barriers_per_block = 16;

struct Launch {
  const Function* kernel = nullptr;
  Extent grid{};
  Extent block{};
  uint32_t dynamic_shared_bytes = 0;
  std::vector<unsigned char> parameters;
  int device = 0;
  uint64_t seed = 0;
  Result injected_fault = success;
  simulated_cuda_counts* counts = nullptr;
};

// Runs the launch to its end on the calling thread. A fault is thrown as an Error.
void run_kernel(Launch& launch);

struct Grid {
  // Repeatable, so a failure that depends on the interleaving comes back on the next run.
  bool one_in(uint32_t odds) {
    random = random * 6364136223846793005 + 1442695040888963407;
    return (random >> 40) % odds == 0;
  }

  Launch& launch;
  uint64_t random = launch.seed;
  uint64_t shared_window = address_space().shared_window();
  uint64_t local_window = address_space().local_window();
  std::array<Allocation, 8> recent{};
  uint32_t next_recent = 0;
  uint64_t polls_without_progress = 0;
  std::optional<Meter> meter{};
};

struct Barrier {
  std::array<uint32_t, max_block_threads / warp_size> arrived{};  // Lanes, by warp.
  uint32_t expected = 0;                                          // 0 for the whole block.
};

struct Block {
  uint64_t index = 0;
  std::vector<Thread> threads;
  std::vector<uint32_t> live;  // Lanes that have not exited, by warp.
  std::vector<unsigned char> shared;
  std::array<Barrier, barriers_per_block> barriers;
  uint32_t barriers_in_use = 0;
};

// The threads that met at a warp instruction or a barrier, and what they brought.
struct Group {
  uint32_t lanes = 0;
  std::array<uint64_t, warp_size> offers{};
  uint32_t size = 0;
  uint32_t true_offers = 0;
};

struct Frame {
  const Instruction* call;  // Null in the kernel's own frame.
  const Function* function;
  size_t first_slot;
  uint32_t caller_stack_top;
};

// Passed on from a thread that exits to one that starts, which keeps it in the host's cache.
struct ThreadStorage {
  std::vector<uint64_t> slots;
  std::vector<unsigned char> stack;
  std::vector<Frame> frames;
};

struct Thread {
  enum class State { unstarted, ready, at_warp_sync, converging, at_barrier, exited };

  uint64_t read(const Operand& operand) const { return registers[operand.slot] + operand.offset; }
  void write(const Operand& operand, uint64_t value) const { registers[operand.slot] = value; }
  uint32_t lane() const { return index % warp_size; }
  // The instruction that is running, or that the thread waits at.
  const Instruction& current() const { return next[-1]; }

  void end_turn(State new_state) {
    state = new_state;
    turn_left = 0;
  }

  uint32_t grow_stack(uint64_t size, uint32_t alignment);
  void enter(const Function& function, const Instruction* call);

  uint64_t* registers = nullptr;
  const Instruction* next = nullptr;
  int turn_left = 0;
  State state = State::unstarted;
  bool carry = false;
  uint32_t index = 0;
  uint32_t stack_top = 0;
  uint32_t waits_for = 0;  // A lane mask, or the number of a barrier.
  uint64_t offer = 0;
  Block* block = nullptr;
  Grid* grid = nullptr;
  ThreadStorage storage;
};

inline Extent coordinates(uint64_t index, const Extent& extent) {
  return {static_cast<uint32_t>(index % extent[0]), static_cast<uint32_t>(index / extent[0] % extent[1]),
          static_cast<uint32_t>(index / extent[0] / extent[1])};
}

}  // namespace simulated_cuda
