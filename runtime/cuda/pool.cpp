#include "runtime/cuda/pool.hpp"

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
  is_pinned_ = size <= largest_pinned && driver().allocate_pinned.address(&memory, with_room(size), 0) == 0;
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
                    [&] { return lane.control.reserve(total_offset + largest_value); })) {
      return error;
    }
  }
  return llvm::Error::success();
}

void Pool::trim(std::size_t limit) {
  if (common.size() > limit) common.release();
  for (Lane& lane : lanes) {
    if (lane.data.size() > limit) lane.data.release();
    for (StagingBuffer* buffer : {&lane.in, &lane.out}) {
      if (buffer->size() > limit || !buffer->is_pinned()) buffer->release();
    }
  }
}

std::size_t Pool::size() const {
  std::size_t size = common.size();
  for (const Lane& lane : lanes) size += lane.data.size() + lane.in.size() + lane.out.size();
  return size;
}

}  // namespace lambdajit::cuda
