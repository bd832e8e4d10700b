// Traces the pointers that steps find in the data back to the containers that own their targets.
#pragma once

#include "runtime/compile/analysis/analyse.hpp"

namespace lambdajit {

// Empty if there is any other such pointer.
std::vector<Owner> find_owners(const Analysis& analysis);

}  // namespace lambdajit
