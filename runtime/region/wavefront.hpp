#pragma once

#include "runtime/region/sweep.hpp"

namespace lambdajit::region {

// Runs a sweep on the CPU. Does nothing, and gives false, unless every stage has built or JIT code and
// belongs there. `is_dead` says whether nobody will read what the sweep leaves in a span.
bool run_sweep(const Sweep& sweep, const Settings& settings, ResidentArrays& resident,
               llvm::function_ref<bool(Span)> is_dead);

}  // namespace lambdajit::region
