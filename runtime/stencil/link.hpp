#pragma once

#include "runtime/skeletons/link.hpp"

namespace lambdajit::stencil {

// As `link_skeleton`, and the step's taps become the skeleton's.
llvm::Error link(llvm::Module& kernel, llvm::StringRef name, const Mode& mode,
                 llvm::StringMap<std::int64_t> constants);

}  // namespace lambdajit::stencil
