// How the calls of a pass become one kernel. Its arguments are one block of bytes, which holds each call's
// own arguments, slots and tables. What one call writes and a later one reads goes through a local buffer,
// which becomes registers.
#pragma once

#include "runtime/region/pass.hpp"

namespace lambdajit::region {

// Everything that the fused code depends on besides the calls' kernels. It holds no address.
struct Plan {
  // The local buffer has this many bytes for each array.
  static constexpr std::int64_t local_size = 64;

  struct Route {
    enum Kind : std::uint16_t { memory, both, local } kind = memory;
    std::uint16_t place = 0;  // In the local buffer.
  };
  struct Table {
    std::uint32_t base, place;
    std::int64_t offset;
  };
  struct Member {
    std::uint32_t arguments;                     // Its place in the block.
    llvm::SmallVector<std::uint32_t, 16> slots;  // Their places, or `absent` if they are not used.
    llvm::SmallVector<Route, 8> routes;          // One for each access.
    llvm::SmallVector<Table, 0> tables;
    llvm::SmallVector<std::uint32_t, 0> symbols;  // For each address, the first in the pass that equals it.
    bool stores_nothing = false;
  };

  // The block starts at the second line of `lines`.
  Plan(Members calls, AlignedBytes& lines);

  bool stores_nothing(std::size_t member) const { return members[member].stores_nothing; }
  void append_key(llvm::SmallVectorImpl<char>& key) const;

  llvm::SmallVector<Member, 8> members;
  std::uint32_t local_arrays = 0;
  std::uint32_t group;  // Steps of the other calls for each of the last.
};

}  // namespace lambdajit::region
