// Recognises a comparator that orders by one field, then by another, as `std::pair` and `std::tie` do.
#pragma once

#include "runtime/compile/analysis/operators.hpp"

namespace lambdajit {

// Finds nothing unless the fields fit a key of 64 bits together.
KeyComparison recognise_field_order(llvm::Function& step);

// Whether it says that the two values match just if some of their fields are all equal.
bool is_equality_of_fields(llvm::Function& matches);

}  // namespace lambdajit
