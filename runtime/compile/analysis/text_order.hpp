// Sees that a comparator starts with `memcmp(a.data, b.data, min(a.size, b.size))`. That is only a hint at
// its order, so a sort that follows the hint must check its result with the comparator itself.
#pragma once

#include "runtime/compile/analysis/operators.hpp"

namespace lambdajit {

KeyComparison recognise_text(llvm::Function& step);

// Of the pair's first value, or nulls: where the text is, and its length. Both are safe to compute.
std::pair<llvm::Value*, llvm::Value*> text_of_first(llvm::CallInst& comparison, std::uint64_t value_size);

}  // namespace lambdajit
