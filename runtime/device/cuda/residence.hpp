// Which of a call's pointers lead into the memory of a GPU. Some context must be current.
#pragma once

#include "runtime/proof/bound_call.hpp"

namespace lambdajit::cuda {

// As `FarMemory::locate`.
Residence find_resident(int device, const Summary& summary, Evaluation& evaluation);

// For a call with no summary: whether any word of its arguments points where the host cannot reach.
bool mentions_device_memory(const lambdajit_call& call);

}  // namespace lambdajit::cuda
