// Makes a new kernel that does exactly what the old one does, with some callees in view:
//
//   target(x)      becomes      if (target == &f) { f's body } else target(x)
//
// So there is no guard of its own to trust. The ordinary proof finds that no step reaches the `else`.
#pragma once

#include <llvm/Support/Error.h>

#include "runtime/callees/plan.hpp"

namespace lambdajit {

// On the compiler thread. Gives the new bitcode, and adds to `addresses` and `settled`.
llvm::Expected<std::string> rewrite(llvm::StringRef bitcode, const Plan& plan,
                                    std::vector<const void*>& addresses, Settled& settled);

}  // namespace lambdajit
