// What a call's footprints mean for the GPU, before anything is copied. Sets of bases are masks.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "runtime/proof/evaluate.hpp"
#include "runtime/support/span_set.hpp"

namespace lambdajit::cuda {

inline constexpr std::size_t most_bases = 64;
inline bool has(std::uint64_t bases, std::uint32_t base) {
  return base < most_bases && (bases >> base & 1) != 0;
}

inline bool is_read(const Access& access) {
  return access.kind != AccessKind::write && access.kind != AccessKind::same_write;
}

// Whether the access is sure to touch `width` bytes at `step * i + offset` in each of its steps.
bool is_certain(const Access& access, const Footprint& print);

// An access that only may happen can reach past the end of what is mapped. No element goes there.
SpanSet readable_parts(Span span);

// A select tests its values through one iterator and loads them through another. Gives the bases that are the
// same pointer as the latter, on the device too, so that one load can serve both.
std::uint64_t same_as_source(const Summary& summary, const Evaluation& evaluation, std::uint64_t resident);

struct Survey {
  // Accesses to cells count only if those have no private copies.
  Survey(const Summary& summary, Evaluation& evaluation, std::uint64_t resident, bool private_cells);

  llvm::SmallVector<Span, 16> hulls;  // Of each base on the host.
  std::uint64_t written = 0;
  std::uint64_t marked = 0;   // Written in places that the host cannot foresee.
  std::uint64_t aligned = 0;  // To 16 bytes.
  std::int64_t bytes = 0;     // To copy, there and back.
  std::uint32_t unknown_access = absent;
};

}  // namespace lambdajit::cuda
