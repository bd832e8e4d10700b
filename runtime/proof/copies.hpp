// What a call's footprints mean for a device with memory of its own, before anything is copied.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "runtime/proof/bound_call.hpp"

namespace lambdajit {

inline bool is_read(const Access& access) {
  return access.kind != AccessKind::write && access.kind != AccessKind::same_write;
}

// A select tests its values through one iterator and loads them through another. Gives the bases that are the
// same pointer as the latter, on the device too, so that one load can serve both.
std::uint64_t same_as_source(const Summary& summary, const Evaluation& evaluation, std::uint64_t resident);

struct Copies {
  // Accesses to cells count only if those have no private copies.
  Copies(const Summary& summary, Evaluation& evaluation, std::uint64_t resident, bool private_cells);

  llvm::SmallVector<Span, 16> hulls;  // Of each base on the host.
  std::uint64_t written = 0;
  std::uint64_t marked = 0;   // Written in places that the host cannot foresee.
  std::uint64_t aligned = 0;  // To 16 bytes.
  std::int64_t bytes = 0;     // To copy, there and back.
  std::uint32_t unknown_access = absent;
};

}  // namespace lambdajit
