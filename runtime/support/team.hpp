// The ways in which threads share work, on oneTBB and in the caller's arena.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "lambdajit/abi.hpp"

namespace lambdajit {

// False in a forked child whose parent has used threads: oneTBB's workers are gone, and their locks may be
// held for ever.
bool can_use_threads();

// Calls `work` once for each thread number. They may run one after the other, so none may wait for another
// to start.
void on_threads(int threads, llvm::function_ref<void(int thread)> work);

// Pieces start in order.
void run_pieces(std::int64_t count, int threads,
                llvm::function_ref<void(int thread, std::int64_t piece)> run);

// As `lambdajit_run_chain`.
void run_chain(std::int64_t blocks, int threads,
               llvm::function_ref<void(lambdajit_phase, int thread, std::int64_t block)> run);

}  // namespace lambdajit
