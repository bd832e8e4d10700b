#pragma once

#include "runtime/device/cuda/gpu.hpp"
#include "runtime/device/cuda/transfer.hpp"

namespace lambdajit::cuda {

class DeviceMirror final : public Mirror {
 public:
  DeviceMirror(CudaGpu& device, Transfer transfer) : device_(device), transfer_(transfer) {}
  ~DeviceMirror() override { forget(all_memory); }
  DeviceMirror(const DeviceMirror&) = delete;
  DeviceMirror& operator=(const DeviceMirror&) = delete;

  llvm::Error place(Span hull) override;
  std::int64_t shift_at(std::int64_t address) const override;
  llvm::Error send(const SpanSet& bytes) override;
  llvm::Error fetch(const SpanSet& bytes) override;
  void forget(const SpanSet& bytes) override;
  bool has_host_changed(const SpanSet& bytes) const override;

 private:
  struct Block {
    Span host;
    DeviceBuffer buffer;
    std::unique_ptr<char[]> snapshot;  // Its pages cost nothing until they are used.

    std::int64_t start() const { return host.low & -256; }  // What was aligned on the host stays so.
    Address on_device(std::int64_t address) const { return buffer.address() + (address - start()); }
    char* in_snapshot(std::int64_t address) const { return &snapshot[address - host.low]; }
  };

  // Calls `visit(block, span)` on the part of each span that lies in each block, up to the first error.
  template <class Visit>
  llvm::Error for_each_part(const SpanSet& bytes, Visit visit) const;
  // An error if the blocks are gone, because the program has reset the device.
  llvm::Error check(Turn& turn);
  llvm::Error move_into(const Block& larger);
  // Waits for the copies that have been queued, even if `queueing` failed.
  llvm::Error finish(llvm::Error queueing) const;
  Stream stream() const { return device_.pool.lanes.front().stream; }

  CudaGpu& device_;
  const Transfer transfer_;
  unsigned connection_ = 0;    // In which the blocks were made.
  std::vector<Block> blocks_;  // They do not overlap.
};

}  // namespace lambdajit::cuda
