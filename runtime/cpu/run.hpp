// Runs a range of steps on this thread or on oneTBB, in the caller's arena.
#pragma once

#include <cstdint>

#include "lambdajit/abi.hpp"
#include "runtime/cpu/backend.hpp"

namespace lambdajit::cpu {

// JIT code with its slots, or the call's ahead-of-time code if `entry` is null.
struct Code {
  void* entry = nullptr;
  const std::uint64_t* slots = nullptr;
};

struct Schedule {
  int threads = 1;
  // Steps in a piece. A reduction folds each piece by itself, then the pieces in order.
  // Zero, with one thread, folds straight into the total.
  std::int64_t grain = 0;
  std::int64_t head = 0;  // Steps of a map that run first, so that the pieces start on cache lines.
};

// Gives the nanoseconds that the threads were busy, added up.
std::int64_t run(const lambdajit_call& call, Code code, Schedule schedule, std::int64_t begin,
                 std::int64_t end);

}  // namespace lambdajit::cpu
