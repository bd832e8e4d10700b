// Tells gdb and perf about the code that is linked into the process.
#pragma once

#include <llvm/Support/Error.h>

#include "lambdajit/options.hpp"

namespace llvm::orc {
class ObjectLinkingLayer;
}

namespace lambdajit::cpu {

// LLVM buffers it until then.
void close_perf_file();

// From now on, for all that `layer` links. `tool` is `gdb` or `perf`.
llvm::Error inform(debug_mode tool, llvm::orc::ObjectLinkingLayer& layer);

}  // namespace lambdajit::cpu
