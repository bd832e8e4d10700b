// What the program itself does with CUDA. Asking never loads or starts the driver.
#pragma once

#include <optional>

#include "runtime/base/span.hpp"
#include "runtime/device/cuda/driver.hpp"

namespace lambdajit::cuda {

// As `Gpu::of_caller`.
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
