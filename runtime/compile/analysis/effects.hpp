// Sorts calls into those that a proof may ignore and those that it may not.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include <optional>
#include <string>

#include "runtime/base/demangle.hpp"

namespace lambdajit {

// Ends the program at once, so it does not matter which other elements have run.
bool aborts(const llvm::CallBase& call);

// Prints or allocates. It holds no lock afterwards, waits for no other element, and depends on no thread.
bool is_self_contained(const llvm::CallBase& call);

// A function of the library that reads through its first parameters, and does nothing else.
struct Reader {
  unsigned pointers;
  llvm::Value* bytes;  // Of each, at most. Null if it reads up to a zero.
};
std::optional<Reader> only_reads(const llvm::CallBase& call);

// `tolower` and its kin, which depend on their argument and the thread's locale alone.
bool uses_only_locale(const llvm::CallBase& call);

// Whether it is more than a plain access or a computation.
bool is_effect(const llvm::Instruction& instruction);

// What the call does beyond computing its result, as in "calls `puts`, ...". Not for memcpy and its kin.
std::optional<std::string> effect_of(const llvm::CallBase& call);

// For code that runs only where no step reaches such a call. Without them, the tests that guard them go too.
// Gives whether there were any.
bool drop_effects(llvm::Function& function);

}  // namespace lambdajit
