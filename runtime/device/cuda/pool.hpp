// The buffers and streams that a device keeps between calls. Its context must be current.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "runtime/device/cuda/driver.hpp"
#include "runtime/model/cuda/launch.hpp"

namespace lambdajit::cuda {

// Each buffer only grows, and loses its contents when it does.
class DeviceBuffer {
 public:
  llvm::Error reserve(std::size_t size);
  void release();
  Address address() const { return address_; }
  std::size_t size() const { return size_; }

 private:
  Address address_ = 0;
  std::size_t size_ = 0;
};

// Pinned, which lets a copy overlap other work, unless the driver refuses.
class StagingBuffer {
 public:
  static constexpr std::size_t largest = 64 << 20;  // More goes through the conveyor.

  llvm::Error reserve(std::size_t size);
  void release();
  char* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool is_pinned() const { return is_pinned_; }

 private:
  char* data_ = nullptr;
  std::size_t size_ = 0;
  bool is_pinned_ = false;
};

// Pinned memory that kernels write to, so that a small result needs no copy of its own.
struct Mailbox {
  Stop stop;
  alignas(64) char total[largest_value];
};

// What one piece of a call needs. With three, one uploads while one computes and one downloads.
struct Lane {
  Stream stream = nullptr;
  Event computed = nullptr;
  Mailbox* mailbox = nullptr;
  DeviceBuffer counters;
  bool has_clear_counters = false;
  DeviceBuffer data;
  StagingBuffer in, out;
};

// A part of a long copy, on its way.
struct Bucket {
  StagingBuffer buffer;
  Event copied = nullptr;
};

struct Pool {
  llvm::Error create();
  // Frees the buffers that are larger than `limit`. No work may be queued.
  void trim(std::size_t limit);
  std::size_t size() const;
  // For arrays that stay on the device. Spare buffers are kept up to `limit` bytes in all.
  llvm::Error borrow(DeviceBuffer& into, std::size_t size);
  void take_back(DeviceBuffer& buffer, std::size_t limit);

  std::array<Lane, 3> lanes;
  std::array<Bucket, 3> buckets;
  DeviceBuffer common;               // What every piece reads.
  std::vector<DeviceBuffer> spares;  // The oldest first.
};

}  // namespace lambdajit::cuda
