// The parts of the `lambdajit` command. Each prints to stdout, and gives an error for the user.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>

#include <string>

#include "runtime/base/disk_cache.hpp"

namespace lambdajit::command {

llvm::Error show_info(const char* program);
llvm::Error show_cache();
llvm::Error clear_cache();
llvm::Error show_report(llvm::ArrayRef<std::string> traces, std::size_t most_sites);

// Its folder, contents and limit, on one line.
std::string describe(const DiskCache& cache);

}  // namespace lambdajit::command
