// The GPUs of this process, and what is known about the time that they take.
#pragma once

#include "runtime/cuda/device.hpp"
#include "runtime/dispatch/kernel.hpp"

namespace lambdajit {

struct Gpu : Product {
  // A negative index stands for the calling thread's current device or, if it has none, for the GPU that
  // falls to this process's MPI rank.
  static Gpu& numbered(int index);

  // Loads the driver and makes the context, in the background. Unless `is_forced`, a device that one process
  // has to itself is left alone, and the state becomes `not_cached`.
  void ask_to_start(bool is_forced);
  // The driver's exit handlers must not run while it works for a job, so this thread waits for it when it
  // ends.
  void await_at_exit(const Product& job) const;
  // Waits for the start, and for what the program has queued there. Gives an error message, or null.
  const char* require();
  // The driver does not survive a fork.
  bool belongs_to_parent() const;

  int index = -1;
  std::unique_ptr<cuda::Device> device;
  std::atomic<std::int64_t> missed_gain = 0;  // What calls would have saved, had it been started.
  Speed link;                                 // Nanoseconds per byte, with staging.
};

}  // namespace lambdajit
