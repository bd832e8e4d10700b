// Which of a call's pointers lead into the memory of a GPU. Some context must be current.
#pragma once

#include "runtime/proof/evaluate.hpp"

namespace lambdajit::cuda {

struct Residence {
  std::uint64_t bases = 0;
  bool is_beyond_host = false;     // Some of that memory is not managed...
  bool on_another_device = false;  // ...and belongs to another GPU than the given one.
};

// Also bounds by their allocations the footprints that were unknown, so it comes before the proof.
Residence find_resident(int device, const Summary& summary, Evaluation& evaluation);

// For a call with no summary: whether any word of its arguments points where the host cannot reach.
bool mentions_device_memory(const lambdajit_call& call);

}  // namespace lambdajit::cuda
