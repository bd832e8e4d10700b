// Many programs count with a vector of indices, filled by `std::iota`. Nothing says so, but a range's element
// that picks several places in memory usually is one. The lane vectoriser then guesses that it goes up by
// one, unless the JIT has seen otherwise.
#pragma once

#include "runtime/compile/analysis/analyse.hpp"

namespace lambdajit::cpu {

// While the analysis's pointers are valid.
void mark_index_ranges(const Analysis& analysis, std::uint64_t shuffled);

}  // namespace lambdajit::cpu
