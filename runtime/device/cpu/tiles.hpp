// How a stencil is cut up for the CPU's caches and threads.
#pragma once

#include "runtime/device/device.hpp"
#include "runtime/model/cpu/tile.hpp"

namespace lambdajit::cpu {

Tile tile_for(const Task& task);
void offer_tiles(const Task& task, tune::Choices& choices);

// The steps in a thread's piece: whole slabs, and enough of them that few are read twice.
std::int64_t grain_in_slabs(const Task& task, std::int64_t wanted);

}  // namespace lambdajit::cpu
