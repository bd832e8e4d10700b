#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>

#include <string>

#include "lambdajit/options.hpp"

namespace lambdajit::cpu {

// From now on, gdb or perf is told of each object.
llvm::Error show_code_to(debug_mode tool);

// Links an object into this process with ORC, and gives the address of `entry`.
llvm::Expected<void*> link(llvm::StringRef object, llvm::StringRef entry,
                           llvm::ArrayRef<const void*> addresses);

}  // namespace lambdajit::cpu
