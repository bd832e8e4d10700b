#include "runtime/device/cuda/conveyor.hpp"

#include <sys/mman.h>

namespace lambdajit::cuda {
namespace {

constexpr std::int64_t bucket_size = 8 << 20;
// Up to this much, the driver's own staging on one thread is as quick.
constexpr std::int64_t most_for_the_driver = 1 << 20;

llvm::Error make_ready(Bucket& bucket) {
  return in_turn([&] { return driver().await_event(bucket.copied); },
                 [&] { return bucket.buffer.reserve(bucket_size); });
}

}  // namespace

Bucket& Conveyor::bucket_for(std::int64_t at) const {
  return pool_.buckets[at / bucket_size % pool_.buckets.size()];
}

llvm::Error Conveyor::send(Address to, const char* from, std::int64_t size) const {
  if (size <= most_for_the_driver) return transfer_.upload(to, from, size, stream_);
  for (std::int64_t at = 0; at < size; at += bucket_size) {
    Bucket& bucket = bucket_for(at);
    const std::int64_t part = std::min(bucket_size, size - at);
    if (llvm::Error error = make_ready(bucket)) return error;
    transfer_.copy(bucket.buffer.data(), from + at, part);
    if (llvm::Error error =
            in_turn([&] { return transfer_.upload(to + at, bucket.buffer.data(), part, stream_); },
                    [&] { return driver().record_event(bucket.copied, stream_); })) {
      return error;
    }
  }
  return llvm::Error::success();
}

llvm::Error Conveyor::fetch(char* to, Address from, std::int64_t size) const {
  const std::int64_t lead = bucket_size * std::ssize(pool_.buckets);
  for (std::int64_t at = 0, asked = 0; at < size; at += bucket_size) {
    for (; asked < std::min(size, at + lead); asked += bucket_size) {
      Bucket& bucket = bucket_for(asked);
      const std::int64_t part = std::min(bucket_size, size - asked);
      if (llvm::Error error =
              in_turn([&] { return make_ready(bucket); },
                      [&] { return transfer_.download(bucket.buffer.data(), from + asked, part, stream_); },
                      [&] { return driver().record_event(bucket.copied, stream_); })) {
        return error;
      }
    }
    if (llvm::Error error = driver().await_event(bucket_for(at).copied)) return error;
    transfer_.copy(to + at, bucket_for(at).buffer.data(), std::min(bucket_size, size - at));
  }
  return llvm::Error::success();
}

llvm::Expected<llvm::sys::OwningMemoryBlock> holding_area(std::size_t size) {
  using llvm::sys::Memory;
  std::error_code failure;
  llvm::sys::OwningMemoryBlock area(
      Memory::allocateMappedMemory(size, nullptr, Memory::MF_READ | Memory::MF_WRITE, failure));
  if (failure) return llvm::make_error<DriverError>("mmap", DriverError::out_of_memory);
  madvise(area.base(), size, MADV_HUGEPAGE);  // Faulting in small pages costs more than the copy.
  return area;
}

}  // namespace lambdajit::cuda
