#include "runtime/device/cuda/pool.hpp"

#include <llvm/Support/MathExtras.h>

#include <bit>
#include <cstdlib>
#include <utility>

namespace lambdajit::cuda {
namespace {

// Sizes that creep up must not allocate every time.
std::size_t with_room(std::size_t size) {
  return llvm::alignTo(size, std::max<std::size_t>(std::bit_floor(size) / 8, 4096));
}

}  // namespace

llvm::Error DeviceBuffer::reserve(std::size_t size) {
  if (size <= size_) return llvm::Error::success();
  release();
  Address address = 0;
  if (llvm::Error error = driver().allocate(&address, with_room(size))) return error;
  address_ = address;
  size_ = with_room(size);
  return llvm::Error::success();
}

void DeviceBuffer::release() {
  if (std::exchange(size_, 0) != 0) driver().free.address(std::exchange(address_, 0));
}

llvm::Error StagingBuffer::reserve(std::size_t size) {
  if (size <= size_) return llvm::Error::success();
  release();
  void* memory = nullptr;
  is_pinned_ = driver().allocate_pinned.address(&memory, with_room(size), 0) == 0;
  if (!is_pinned_) memory = std::malloc(with_room(size));
  if (memory == nullptr) return llvm::make_error<DriverError>("malloc", DriverError::out_of_memory);
  data_ = static_cast<char*>(memory);
  size_ = with_room(size);
  return llvm::Error::success();
}

void StagingBuffer::release() {
  if (std::exchange(size_, 0) == 0) return;
  if (is_pinned_) {
    driver().free_pinned.address(data_);
  } else {
    std::free(data_);
  }
}

llvm::Error Pool::create() {
  constexpr unsigned after_default_stream = 0;  // So a call sees what cuBLAS and the like have queued there.
  constexpr unsigned untimed = 2;
  for (Lane& lane : lanes) {
    if (llvm::Error error =
            in_turn([&] { return driver().create_stream(&lane.stream, after_default_stream); },
                    [&] { return driver().create_event(&lane.computed, untimed); },
                    [&] { return lane.counters.reserve(sizeof(Counters)); })) {
      return error;
    }
  }
  for (Bucket& bucket : buckets) {
    if (llvm::Error error = driver().create_event(&bucket.copied, untimed)) return error;
  }
  void* mailboxes = nullptr;
  if (llvm::Error error = driver().allocate_pinned(&mailboxes, lanes.size() * sizeof(Mailbox), 0))
    return error;
  for (std::size_t k = 0; k < lanes.size(); ++k) lanes[k].mailbox = static_cast<Mailbox*>(mailboxes) + k;
  return llvm::Error::success();
}

void Pool::trim(std::size_t limit) {
  if (common.size() > limit) common.release();
  std::erase_if(spares, [&](DeviceBuffer& spare) {
    if (spare.size() > limit) spare.release();
    return spare.size() == 0;
  });
  for (Bucket& bucket : buckets) {
    if (!bucket.buffer.is_pinned()) bucket.buffer.release();
  }
  for (Lane& lane : lanes) {
    if (lane.data.size() > limit) lane.data.release();
    for (StagingBuffer* buffer : {&lane.in, &lane.out}) {
      if (buffer->size() > limit || !buffer->is_pinned()) buffer->release();
    }
  }
}

llvm::Error Pool::borrow(DeviceBuffer& into, std::size_t size) {
  const auto fits = [&](const DeviceBuffer& spare) {
    return spare.size() >= size && spare.size() <= 2 * with_room(size);
  };
  if (const auto spare = std::ranges::find_if(spares, fits); spare != spares.end()) {
    into = *spare;
    spares.erase(spare);
  }
  if (!llvm::errorToBool(into.reserve(size))) return llvm::Error::success();
  trim(0);
  return into.reserve(size);
}

void Pool::take_back(DeviceBuffer& buffer, std::size_t limit) {
  constexpr std::size_t most_spares = 64;
  spares.push_back(std::exchange(buffer, {}));
  std::size_t size = 0;
  for (const DeviceBuffer& spare : spares) size += spare.size();
  for (; size > limit || spares.size() > most_spares; spares.erase(spares.begin())) {
    size -= spares.front().size();
    spares.front().release();
  }
}

std::size_t Pool::size() const {
  std::size_t size = common.size();
  for (const Lane& lane : lanes) size += lane.data.size() + lane.in.size() + lane.out.size();
  for (const Bucket& bucket : buckets) size += bucket.buffer.size();
  return size;
}

}  // namespace lambdajit::cuda
