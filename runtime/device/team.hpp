// The ways in which threads share work, on oneTBB and in the caller's arena.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <atomic>

#include "lambdajit/abi.hpp"

namespace lambdajit {

// False in a forked child whose parent has used threads: oneTBB's workers are gone, and their locks may be
// held for ever.
bool can_use_threads();

// Calls `work` once for each thread number. They may run one after the other, so none may wait for another
// to start.
void on_threads(int threads, llvm::function_ref<void(int thread)> work);

using RunPiece = llvm::function_ref<void(int thread, std::int64_t piece)>;

// Pieces start in order.
void run_pieces(std::int64_t count, int threads, RunPiece run);

// Each thread owns a contiguous share of the pieces, so repeated calls find their data in the same core's
// cache. One that finishes early takes from the other shares. Gives the threads' busy time, added up.
std::int64_t run_pieces_in_shares(std::int64_t count, int threads, RunPiece run);

// As `lambdajit_run_chain`. No more blocks start once it `is_over`.
void run_chain(std::int64_t blocks, int threads,
               llvm::function_ref<void(lambdajit_phase, int thread, std::int64_t block)> run,
               const std::atomic<bool>* is_over = nullptr);

}  // namespace lambdajit
