// Moves any amount between pageable memory and the device through the pool's few pinned buckets. The host's
// threads fill or empty one while the link carries another.
#pragma once

#include <llvm/Support/Memory.h>

#include "runtime/device/cuda/transfer.hpp"

namespace lambdajit::cuda {

class Conveyor {
 public:
  Conveyor(Pool& pool, const Transfer& transfer, Stream stream)
      : pool_(pool), transfer_(transfer), stream_(stream) {}

  // Returns once `from` has been read.
  llvm::Error send(Address to, const char* from, std::int64_t size) const;
  // Returns once `to` has been written. After a failure, any part of it may have been.
  llvm::Error fetch(char* to, Address from, std::int64_t size) const;

 private:
  Bucket& bucket_for(std::int64_t at) const;

  Pool& pool_;
  const Transfer& transfer_;
  Stream stream_;
};

// Room for results that must all have arrived before one is stored, because the CPU would need what they
// overwrite if the GPU failed half way.
llvm::Expected<llvm::sys::OwningMemoryBlock> holding_area(std::size_t size);

}  // namespace lambdajit::cuda
