// How a kernel is to be rewritten so that it includes the callees that a call really has.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/code.hpp"

namespace lambdajit {

// What tells that a function is still the one that was found.
struct CalleeIdentity {
  const void* address = nullptr;
  std::uint64_t fingerprint = 0;  // Of its file's bitcode and address table.
  bool is_in_library = false;
};

// A copy, because the library may be unloaded while a job runs.
struct Callee : CalleeIdentity {
  std::size_t index = 0;  // Among its file's callees.
  std::vector<const void*> addresses;
  std::vector<std::uint8_t> compressed;
  std::uint64_t size = 0, hash = 0;
  unsigned speed_level = 0, size_level = 0;
};

struct Inlining {
  struct Peel {
    std::uint32_t site, loops_up, count;
  };
  struct Inline {
    std::uint32_t site, callee, is_sampled;
  };
  std::vector<Peel> peels;  // A loop over a list of callees, so that each gets a site of its own.
  std::vector<Inline> inlines;
  std::vector<Callee> callees;

  bool is_empty() const { return peels.empty() && inlines.empty(); }

  // All that the new kernel's address table can draw on, but for the C library's functions.
  std::vector<const void*> addresses_with(const Source& kernel) const {
    std::vector<const void*> all = kernel.addresses;
    for (const Callee& callee : callees) {
      all.push_back(callee.address);
      all.insert(all.end(), callee.addresses.begin(), callee.addresses.end());
    }
    return all;
  }
};

// The result. It holds no address, so it can be cached.
struct Inlined {
  std::string bitcode;
  std::vector<char> is_done;  // For each of `Inlining::inlines`.
  // For each entry of its address table: a place in `addresses_with`, or else `absent` and a name.
  std::vector<std::uint32_t> places;
  std::vector<std::string> names;

  std::string bytes() const { return to_bytes(bitcode, is_done, places, names); }
  bool take(llvm::StringRef bytes) { return take_bytes(bytes, bitcode, is_done, places, names); }
};

}  // namespace lambdajit
