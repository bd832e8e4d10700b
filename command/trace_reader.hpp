#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/JSON.h>

namespace lambdajit::command {

// Hands over the events of a trace one by one, so its size does not matter. An error names the file.
llvm::Error read_events(const std::string& path,
                        llvm::function_ref<llvm::Error(const llvm::json::Object&)> take);

}  // namespace lambdajit::command
