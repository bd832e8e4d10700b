// How the calls of a pass become one kernel. Its arguments are one block of bytes, which holds each call's
// own arguments, slots and tables. What one call writes and a later one reads goes through a local buffer,
// which becomes registers.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "runtime/base/bytes.hpp"

namespace lambdajit {

// Everything that the fused code depends on besides the calls' kernels. It holds no address.
struct Fusion {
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

  std::string key() const {
    std::string key = to_bytes(group);
    for (const Member& member : members)
      append_bytes(key, member.arguments, member.slots, member.routes, member.tables, member.symbols);
    return key;
  }

  llvm::SmallVector<Member, 8> members;
  std::uint32_t local_arrays = 0;
  std::uint32_t group = 1;  // Steps of the other calls for each of the last.
};

}  // namespace lambdajit
