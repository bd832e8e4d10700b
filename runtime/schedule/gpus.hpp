// The GPUs of this process, and what is known about the time that they take.
#pragma once

#include "runtime/device/gpu.hpp"
#include "runtime/schedule/kernel.hpp"

namespace lambdajit {

// The job loads the driver and takes hold of the device.
struct KnownGpu : Job {
  // A negative index stands for the calling thread's current device or, if it has none, for the GPU that
  // falls to this process's MPI rank.
  static KnownGpu& numbered(int index);

  // Unless `is_forced`, it is put off for a device that one process has to itself.
  void ask_to_start(bool is_forced);
  // The driver's exit handlers must not run while it works for a job, so this thread waits for it when it
  // ends.
  void await_at_exit(const Job& job) const;
  // Waits for the start, and for what the program has queued there. Gives an error message, or null.
  const char* require();
  // The driver does not survive a fork.
  bool belongs_to_parent() const;
  // Without starting the driver.
  bool is_present() const;

  int index = -1;
  std::unique_ptr<Gpu> device;
  std::atomic<std::int64_t> missed_gain = 0;  // What calls would have saved, had it been started.
  Speed link;                                 // Nanoseconds per byte, with staging.
};

// Whether a call under `auto` touches memory that only a GPU can reach, and so must run as if `cuda` were
// set.
bool needs_gpu(const lambdajit_call& call, const Settings& settings);

}  // namespace lambdajit
