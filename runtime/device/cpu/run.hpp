// Runs a task on this thread or on oneTBB, in the caller's arena.
#pragma once

#include "runtime/device/device.hpp"

namespace lambdajit::cpu {

Progress run_in_pieces(const Task& task);
Progress run_after_owner_pass(const Task& task);
Progress run_with_journal(const Task& task);
// For a skeleton that is not sliceable.
Progress run_whole(const Task& task);

inline bool has_free_grain(const Task& task) {
  return task.fixed_grain == 0 && task.threads > 1 && !task.may_block && task.remedy == nullptr;
}

}  // namespace lambdajit::cpu
