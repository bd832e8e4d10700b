// Sorts calls into those that a proof may ignore and those that it may not.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include <optional>
#include <string>

#include "runtime/base/demangle.hpp"
#include "runtime/compile/analysis/library_functions.hpp"

namespace lambdajit {

// Ends the program at once, so it does not matter which other elements have run.
bool aborts(const llvm::CallBase& call);

// Prints or allocates. It holds no lock afterwards, waits for no other element, and depends on no thread.
bool is_self_contained(const llvm::CallBase& call);

// What it gives is fresh memory.
bool is_allocation(const llvm::Value& value);

// Under a policy, where an exception ends the program, it changes nothing that a step could read afterwards.
bool is_contained_effect(const llvm::CallBase& call);

// Whether it is more than a plain access or a computation.
bool is_effect(const llvm::Instruction& instruction);

// What the call does beyond computing its result, as in "calls `puts`, ...". Not for memcpy and its kin.
std::optional<std::string> effect_of(const llvm::CallBase& call);

// Whether no result depends on the rounding or denormal mode, or the flags give that up.
bool ignores_rounding(const llvm::Module& kernel);

// For code that runs only where no step reaches such a call. Without them, the tests that guard them go too.
// Gives whether there were any.
bool drop_effects(llvm::Function& function);

}  // namespace lambdajit
