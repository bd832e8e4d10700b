#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include <optional>

#include "runtime/model/variant.hpp"

namespace lambdajit::plugin {

// The one variant that most of a kernel's calls are likely to allow. Nothing if code for it would gain
// nothing. A wrong guess costs only speed, as each call is proven before it runs the code.
std::optional<Variant> likely_variant(const Summary& summary, const lambdajit_usage& usage,
                                      std::uint32_t kernel_flags);

// Says why, if no values could make the steps of this loop's kernel independent.
llvm::Error check_for_hope(const llvm::Module& kernel, lambdajit_skeleton skeleton);

}  // namespace lambdajit::plugin
