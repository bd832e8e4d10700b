// Runs a call's steps on a GPU.
#pragma once

#include <string>

#include "runtime/cuda/device.hpp"
#include "runtime/cuda/program.hpp"
#include "runtime/cuda/transfer.hpp"
#include "runtime/specialise/variant.hpp"

namespace lambdajit::cuda {

struct Task {
  const lambdajit_call& call;
  const Summary& summary;
  Evaluation& evaluation;  // Of the steps from `begin` on. Left in no useful state.
  const Variant& variant;
  const Program& program;
  std::uint64_t resident;
  std::int64_t begin;
  bool in_one_piece;  // Its steps may meet through atomics.
  bool is_exact;      // The grouping of a reduction must not depend on the device.
  Transfer transfer;
  Tuning tuning;
  llvm::ArrayRef<std::int64_t>
      shifts;  // If given, how far from each resident base its copy on the device lies.
};

struct Progress {
  std::int64_t done;    // The steps before this have taken effect, and no others, except in resident memory.
  std::string failure;  // Why not all.
  bool allocated;       // Then its time says little about later calls.
};

// Whether so much data would go through in several pieces.
bool has_pieces(std::int64_t bytes);

Progress run(Device& device, const Task& task);

}  // namespace lambdajit::cuda
