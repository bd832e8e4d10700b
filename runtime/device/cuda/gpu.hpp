// One GPU, through its primary context, which is the one that the CUDA runtime and cuBLAS use too.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/device/cuda/pool.hpp"
#include "runtime/device/gpu.hpp"

namespace lambdajit::cuda {

// The newest that device, driver and LLVM all support.
struct Architecture {
  int number;  // As in 90 for sm_90.
  int ptx;     // As in 78 for PTX 7.8.
  int driver_version;
};

class CudaGpu final : public Gpu {
 public:
  CudaGpu() : Gpu("cuda") {}

  // Takes hold of the context and fills the pool: at first, and again once the program has reset the device,
  // which destroys all that was made before. Call with the mutex held.
  llvm::Error connect();

  Target target() const override;
  std::string identity() const override;
  llvm::Expected<std::string> assemble(llvm::StringRef code) override;
  llvm::Expected<void*> load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses,
                             debug_mode) override;
  tune::Choices offer(const Task& task) const override;
  Progress run(const Task& task) override;

  bool read(std::uintptr_t address, void* into, std::size_t size) const override;
  Residence locate(const Summary& summary, Evaluation& evaluation) const override;
  llvm::Error take_hold() override;
  void await_program() override;
  bool is_named_by(const lambdajit_call& call) const override;
  std::unique_ptr<Mirror> make_mirror(Trace* trace, int threads) override;

  int index = 0;
  int handle = 0;
  Architecture architecture{};
  int capability = 0;
  int multiprocessors = 0;
  std::size_t memory = 0;
  std::atomic<Context> context = nullptr;

  std::mutex mutex;  // Held for a whole call.
  Pool pool;
  unsigned connections = 0;  // What was made during an earlier one is gone.

 private:
  std::uint64_t identity_of_pool() const;

  std::uint64_t pool_identity_ = 0;
};

// Makes the device's context current, and afterwards restores the caller's.
class CurrentContext {
 public:
  explicit CurrentContext(const CudaGpu& device)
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
  explicit Turn(CudaGpu& device) : lock_(device.mutex), error_(device.connect()), current_(device) {}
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
