#pragma once

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/expressions.hpp"

namespace lambdajit {

format::Ownership ownership_of(const llvm::LoadInst& pointer);

// Of a map's step. None unless they account for every pointer that has no base.
std::vector<Owner> find_owners(const Analysis& analysis, Expressions& expressions, NodePool& nodes);

}  // namespace lambdajit
