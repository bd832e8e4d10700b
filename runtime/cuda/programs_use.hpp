// What the program itself does with CUDA. Asking never loads or starts the driver.
#pragma once

#include <optional>

#include "runtime/cuda/driver.hpp"
#include "runtime/support/span.hpp"

namespace lambdajit::cuda {

// The device of this thread's current context, if it has one. With `is_urgent` it looks for the driver now;
// otherwise it may miss one that was loaded in the last few milliseconds, too few to have made a context.
std::optional<int> callers_device(bool is_urgent);

struct Allocation {
  Span span;
  int device;
  bool is_managed;  // Then the host can reach it too.
};

// If `address` is memory of a GPU. Some context must be current.
std::optional<Allocation> allocation_of(Address address);

// Waits for what the program has queued on the current context's default streams, of either kind. That may
// still write to the GPU's memory, or to the host's pinned memory.
void await_default_streams();

}  // namespace lambdajit::cuda
