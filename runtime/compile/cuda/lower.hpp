// The passes that make host code fit for the GPU.
// An error keeps the kernel on the CPU; its message is the reason that the user sees.
#pragma once

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/cuda/shape.hpp"

namespace lambdajit::cuda {

// For a step whose writes all commute. Adds a `start` that clears one entry of the block's tables, and a
// `combine` that applies it. Gives the number of entries.
std::uint32_t update_in_tables(llvm::Module& kernel, Analysis& analysis);

// Points each access at the device's copy of its memory, and marks the writes that the host cannot foresee.
void translate_accesses(const Analysis& analysis, const Variant& variant);

// A global or function that is used as a value stands for the host's address.
void pass_host_addresses(llvm::Module& kernel, const Summary& summary);

// A thread that would abort, or call the host, fills in the `Stop` instead.
void lower_host_calls(llvm::Module& kernel, const Summary& summary);

// Gives every atomic its order through fences, at the scope of the device.
void lower_atomics(llvm::Module& kernel);

// Scratch whose size has become a constant is a local array.
void fix_scratch(llvm::Module& kernel);

// Refuses what the GPU lacks, or would compute otherwise than the host.
llvm::Error check_supported(llvm::Module& kernel, bool may_reserve);

// Maths functions become libdevice's, if `allowed`.
llvm::Error link_maths(llvm::Module& kernel, bool allowed, const std::string& path);

// Adds `start` and `combine` to a map, so that its cells are the value of a reduction.
void reduce_cells(llvm::Module& kernel, llvm::ArrayRef<Cell> cells);

// After the optimiser: gives each access the alignment that its base and its offset imply.
void align_accesses(llvm::Module& kernel);

}  // namespace lambdajit::cuda
