// Left to itself, LLVM ends the process on a fatal error or when memory runs out. These make both ordinary
// errors. LLVM cannot be unwound, so the way out is a jump, and what the work had allocated leaks.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/Error.h>

namespace lambdajit {

// For a whole job. A failed allocation unwinds it, so it may hold locks. After one, no work is started
// again, because LLVM's own state may be half made. May throw `std::bad_alloc`.
llvm::Error survive_fatal_errors(llvm::function_ref<llvm::Error()> work);

// For the part of a job that runs LLVM's passes and holds no lock. A failed allocation jumps out too.
llvm::Error run_abandonable(llvm::function_ref<llvm::Error()> work);

// Leaves the innermost of those, which gives this error.
[[noreturn]] void abandon(const std::string& why);

}  // namespace lambdajit
