// Copies of host memory that stay on the device between calls.
//
// A footprint can reach past the array that it belongs to, into memory that the program is free to change.
// So bytes that are not known to lie in an array are kept with a snapshot. That shows whether the host has
// changed them since, and only those that the device has changed are stored.
#pragma once

#include "runtime/cuda/device.hpp"
#include "runtime/cuda/transfer.hpp"
#include "runtime/support/span_set.hpp"

namespace lambdajit::cuda {

class Mirror {
 public:
  Mirror(Device& device, Transfer transfer) : device_(device), transfer_(transfer) {}
  ~Mirror() { forget(all_memory); }
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;

  bool is_on(const Device& device) const { return &device == &device_; }
  // Makes room for `hull` in one piece.
  llvm::Error place(Span hull);
  // From a host address that has been placed to its address on the device.
  std::int64_t shift_at(std::int64_t address) const;

  // The bytes must have been placed.
  llvm::Error send(const SpanSet& bytes);
  // Stores all of these dirty bytes on the host, or none.
  llvm::Error fetch(const SpanSet& bytes);
  void forget(const SpanSet& bytes);
  // The bytes must be valid, and not sure.
  bool has_host_changed(const SpanSet& bytes) const;

  SpanSet valid;  // The device has their present values...
  SpanSet dirty;  // ...and the host may not.
  SpanSet sure;   // They lie in an array that a call has touched.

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

  Device& device_;
  const Transfer transfer_;
  unsigned connection_ = 0;    // In which the blocks were made.
  std::vector<Block> blocks_;  // They do not overlap.
};

}  // namespace lambdajit::cuda
