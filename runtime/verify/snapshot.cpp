#include "runtime/verify/snapshot.hpp"

#include <cstring>

namespace lambdajit::verify {
namespace {

void copy_where_different(char* into, const char* from, const char* other, std::int64_t size) {
  for (std::int64_t k = 0; k < size; ++k) {
    if (from[k] != other[k]) into[k] = from[k];
  }
}

}  // namespace

Snapshot::Snapshot(llvm::ArrayRef<Area> areas) : areas_(areas) {
  using llvm::sys::Memory;
  std::size_t bytes = 0;
  for_each_stretch([&](const Area&, char*, std::int64_t size, std::int64_t) { bytes += size; });
  std::error_code failed;
  pages_ = llvm::sys::OwningMemoryBlock(
      Memory::allocateMappedMemory(bytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, failed));
  if (failed) throw std::bad_alloc();
}

void Snapshot::take() {
  for_each_stretch([&](const Area&, char* address, std::int64_t size, std::int64_t offset) {
    std::memcpy(at(offset), address, size);
  });
}

void Snapshot::put_back() const {
  for_each_stretch([&](const Area& area, char* address, std::int64_t size, std::int64_t offset) {
    if (area.is_certain) {
      std::memcpy(address, at(offset), size);
    } else {
      copy_where_different(address, at(offset), address, size);
    }
  });
}

void Snapshot::apply_changes_since(const Snapshot& earlier) const {
  for_each_stretch([&](const Area&, char* address, std::int64_t size, std::int64_t offset) {
    copy_where_different(address, at(offset), earlier.at(offset), size);
  });
}

}  // namespace lambdajit::verify
