// A copy of the areas. An area can take in some of the heap around its object, so the copy has pages of its
// own, and nothing may allocate between taking one and putting it back.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Memory.h>

#include "runtime/verify/areas.hpp"

namespace lambdajit::verify {

class Snapshot {
 public:
  // Throws `std::bad_alloc`.
  explicit Snapshot(llvm::ArrayRef<Area> areas);

  void take();
  // These write only the bytes that must change, since the rest may be read-only.
  void put_back() const;
  void apply_changes_since(const Snapshot& earlier) const;

  // Calls `visit(area, address, size, offset)`, where the copy of those bytes is at `offset`.
  template <class Visit>
  void for_each_stretch(Visit visit) const {
    std::int64_t offset = 0;
    for (const Area& area : areas_) {
      area.for_each_stretch([&](char* address, std::int64_t size) {
        visit(area, address, size, offset);
        offset += size;
      });
    }
  }
  char* at(std::int64_t offset) const { return static_cast<char*>(pages_.base()) + offset; }

 private:
  llvm::ArrayRef<Area> areas_;
  llvm::sys::OwningMemoryBlock pages_;
};

}  // namespace lambdajit::verify
