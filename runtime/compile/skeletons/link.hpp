// Joins a kernel's element functions to a skeleton.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "runtime/model/variant.hpp"

namespace lambdajit {

// `name` is the skeleton's file, as in "cuda/map". `constants` are those that the mode does not give.
// Only functions whose names start with `kernel_` stay visible, and all else is marked for inlining.
llvm::Error link_skeleton(llvm::Module& kernel, llvm::StringRef name, const Mode& mode,
                          llvm::StringMap<std::int64_t> constants);

// The same, and the step's taps become the skeleton's.
llvm::Error link_stencil(llvm::Module& kernel, llvm::StringRef name, const Mode& mode,
                         llvm::StringMap<std::int64_t> constants);

// The bitcode of a skeleton, from a file that the build writes.
llvm::StringRef skeleton_bitcode(llvm::StringRef name);

inline constexpr llvm::StringLiteral kernel_prefix = "kernel_";

}  // namespace lambdajit
