// How a stencil is cut up for the CPU's caches and threads.
#pragma once

#include "runtime/specialise/variant.hpp"
#include "runtime/stencil/geometry.hpp"
#include "runtime/tune/schedule.hpp"

namespace lambdajit::stencil {

// All zeros for a call that is no stencil. Only the GPU's code depends on the radius and the alignment.
StencilMode mode_of(const Evaluation& evaluation, bool on_gpu);

// The CPU's code reads a `Tile` after its slots.
void append_tile(Evaluation& evaluation);
void offer_tiles(const Evaluation& evaluation, tune::Choices& choices);
void set_tile(Evaluation& evaluation, const Tuning& tuning);

// Sets `Tile::ahead` in a copy of the slots.
void set_prefetches(llvm::MutableArrayRef<std::uint64_t> slots, std::int64_t first, std::int64_t second);

// The end of a reason, or nothing if the call is no stencil.
std::string describe_radius(const Evaluation& evaluation);

// The steps in a thread's piece: whole slabs, and enough of them that few are read twice.
std::int64_t grain(const Geometry& geometry, std::int64_t wanted, std::int64_t steps, int threads);

}  // namespace lambdajit::stencil
