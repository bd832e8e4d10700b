// The parts of the `lambdajit` command. Each prints to stdout, and gives an error for the user.
#pragma once

#include <llvm/Support/Error.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/base/disk_cache.hpp"

namespace lambdajit::command {

llvm::Error show_info(const char* program);
llvm::Error show_cache();
llvm::Error clear_cache();

struct ReportRequest {
  std::vector<std::string> traces;
  std::size_t most_sites = 10;
  std::optional<std::string> page;
};
llvm::Error show_report(const ReportRequest& request);

// Its folder, contents and limit, on one line.
std::string describe(const DiskCache& cache);

}  // namespace lambdajit::command
