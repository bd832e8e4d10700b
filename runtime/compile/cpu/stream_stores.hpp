// Streaming stores write a cache line without first reading it, which saves a quarter of a triad's traffic.
#pragma once

#include "runtime/compile/analysis/analyse.hpp"

namespace lambdajit::cpu {

// Marks the stores to those of the `isolated` bases that the kernel never reads. Gives those bases.
std::uint64_t mark_outputs(const Analysis& analysis, std::uint64_t isolated);

// Marks one store. The mark survives inlining and both vectorisers.
void mark_output(llvm::StoreInst& store);

// Makes each marked store of a whole vector a streaming one, whenever its address is aligned.
// If the function is called many times by an `entry`, only that waits for the stores. False if it has none.
bool stream_marked_stores(llvm::Function& function, llvm::Function* entry = nullptr);

// The same, but only when the last argument of a map's entry is true.
bool stream_on_request(llvm::Function& entry);

}  // namespace lambdajit::cpu
