// The compiler thread. It exists only while there are jobs, and it alone runs LLVM, with a large stack and
// the default rounding mode whatever the caller has.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/Error.h>

#include <functional>

namespace lambdajit::background {

// Call with the runtime mutex held. False if no thread could be started; the job is then dropped.
bool submit(std::function<void()> job);

// Waits for the jobs until `is_done`. False if they cannot run.
bool wait_until(llvm::function_ref<bool()> is_done);

}  // namespace lambdajit::background
