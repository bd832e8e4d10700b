// The GPUs of this process, and what is known about the time that they take.
#pragma once

#include "runtime/cuda/device.hpp"
#include "runtime/dispatch/kernel.hpp"

namespace lambdajit {

struct Gpu : Product {
  // A negative index stands for the GPU that falls to this process's MPI rank.
  static Gpu& numbered(int index);

  // Loads the driver and makes the context, in the background.
  void ask_to_start();
  // Waits for the start. Gives an error message, or null.
  const char* require();
  // The driver does not survive a fork.
  bool belongs_to_parent() const;

  int index = -1;
  std::unique_ptr<cuda::Device> device;
  std::atomic<std::int64_t> missed_gain = 0;  // What calls would have saved, had it been started.
  Speed link;                                 // Nanoseconds per byte, with staging.
};

}  // namespace lambdajit
