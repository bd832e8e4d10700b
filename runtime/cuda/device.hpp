// One GPU, through its primary context, which is the one that the CUDA runtime and cuBLAS use too.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/backend.hpp"
#include "runtime/cuda/pool.hpp"
#include "runtime/support/span.hpp"

namespace lambdajit::cuda {

// The newest that device, driver and LLVM all support.
struct Target {
  int architecture;  // As in 90 for sm_90.
  int ptx;           // As in 78 for PTX 7.8.
  int driver_version;
};

struct Allocation {
  Span span;
  int device;
};

class Device {
 public:
  // On the compiler thread. The error says whether the driver or the device is missing or too old.
  static llvm::Expected<std::unique_ptr<Device>> open(int index);

  // If `address` is memory of a GPU, its allocation.
  std::optional<Allocation> allocation_of(Address address) const;
  // Reads this GPU's memory, after the work that is queued on the default stream.
  bool read(Address address, void* into, std::size_t size) const;

  int index = 0;
  std::string name;
  Target target{};
  int capability = 0;
  int multiprocessors = 0;
  std::size_t memory = 0;
  Context context = nullptr;
  std::unique_ptr<Backend> backend;

  std::mutex mutex;  // Held for a whole call.
  Pool pool;
};

// Makes the device's context current, and afterwards restores the caller's.
class CurrentContext {
 public:
  explicit CurrentContext(const Device& device)
      : pushed_(driver().push_context.address(device.context) == 0) {}
  ~CurrentContext() {
    Context popped = nullptr;
    if (pushed_) driver().pop_context.address(&popped);
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  bool pushed_;
};

}  // namespace lambdajit::cuda
