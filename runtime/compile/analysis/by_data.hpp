// A GPU needs a bound for every address. Where only the data give one, this says which data: an array of
// indices, the starts of rows, or pointers. The call can then look at those.
#pragma once

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/expressions.hpp"

namespace lambdajit {

// Gives the function's accesses their `by_data`.
void describe_by_data(llvm::Function& function, Vocabulary& vocabulary, Analysis& analysis);
// After the last function: drops those that say nothing, and adds the `data_base` if it is needed.
void settle_by_data(Summary& summary, NodePool& nodes);

}  // namespace lambdajit
