// Chooses what becomes a constant in a kernel's next version, from the values of the calls that no version
// accepted. A value that keeps changing becomes a parameter for good.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "runtime/proof/guard.hpp"

namespace lambdajit {

class History {
 public:
  Variant propose(const Demands& demands);

 private:
  struct Values {
    llvm::SmallVector<std::uint64_t, 5> seen;
    // Whether there have been at most `limit` different values, this one included.
    bool stays_within(std::uint64_t value, std::size_t limit);
  };

  std::vector<Values> slots_, tables_;
  std::uint64_t always_aligned_ = ~std::uint64_t{0};
  std::uint32_t first_most_lanes_ = 0;
  bool incidental_values_change_ = false;
};

}  // namespace lambdajit
