// One GPU, through its primary context, which is the one that the CUDA runtime and cuBLAS use too.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/backend.hpp"
#include "runtime/cuda/pool.hpp"

namespace lambdajit::cuda {

// The newest that device, driver and LLVM all support.
struct Target {
  int architecture;  // As in 90 for sm_90.
  int ptx;           // As in 78 for PTX 7.8.
  int driver_version;
};

class Device {
 public:
  // On the compiler thread. The error says whether the driver or the device is missing or too old. It makes
  // no context yet.
  static llvm::Expected<std::unique_ptr<Device>> open(int index);

  // Takes hold of the context and fills the pool: at first, and again once the program has reset the device,
  // which destroys all that was made before. Call with the mutex held.
  llvm::Error connect();

  // Reads this GPU's memory.
  bool read(Address address, void* into, std::size_t size) const;

  int index = 0;
  std::string name;
  Target target{};
  int capability = 0;
  int multiprocessors = 0;
  std::size_t memory = 0;
  bool has_watchdog = false;  // It serves a display, and ends a kernel that runs for a few seconds.
  bool is_exclusive = false;  // A context of ours would keep other processes out.
  std::atomic<Context> context = nullptr;
  std::unique_ptr<Backend> backend;

  std::mutex mutex;  // Held for a whole call.
  Pool pool;
  unsigned connections = 0;  // What was made during an earlier one is gone.

 private:
  std::uint64_t identity_of_pool() const;

  int handle_ = 0;
  std::uint64_t pool_identity_ = 0;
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

// Holds the device, for its context and its pool.
class Turn {
 public:
  explicit Turn(Device& device) : lock_(device.mutex), error_(device.connect()), current_(device) {}
  ~Turn() { llvm::consumeError(std::move(error_)); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  // Neither is of use if this gives an error.
  llvm::Error check() { return std::move(error_); }

 private:
  std::scoped_lock<std::mutex> lock_;
  llvm::Error error_;
  CurrentContext current_;
};

}  // namespace lambdajit::cuda
