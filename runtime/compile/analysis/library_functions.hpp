// What the pure functions of the C and C++ libraries touch.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include <optional>

namespace lambdajit {

// It reads through its first parameters, and writes at most a local of its caller's, and `errno`.
struct Reader {
  unsigned pointers;
  llvm::Value* bytes;  // Of each, at most. Null if there is no such limit.
  bool parses;         // Then it may set `errno`.
};
std::optional<Reader> only_reads(const llvm::CallBase& call);

// `tolower` and its kin, which depend on their argument and the thread's locale alone.
bool uses_only_locale(const llvm::CallBase& call);

// Either of those, unless the compiler too would take the function by its name. The proof then holds only if
// the function is the system's.
bool may_be_replaced(const llvm::CallBase& call);

}  // namespace lambdajit
