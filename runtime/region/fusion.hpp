// Lays out the block and the routes of a pass's fused kernel.
#pragma once

#include "runtime/model/fusion.hpp"
#include "runtime/region/pass.hpp"

namespace lambdajit::region {

// The block starts at the second line of `lines`.
Fusion lay_out(Members calls, AlignedBytes& lines);

}  // namespace lambdajit::region
