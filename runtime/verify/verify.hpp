// LAMBDAJIT_VERIFY. The ahead-of-time code cannot be pointed at a copy, so it runs in order on the program's
// own memory, what it wrote is copied out, and the old bytes go back before the call runs as usual.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "lambdajit/abi.hpp"
#include "runtime/settings/settings.hpp"

namespace lambdajit::verify {

struct Ran {
  const char* error;
  lambdajit::device device;
};

// Gives the error of `run_as_usual`, which it calls exactly once.
const char* run(const lambdajit_call& call, const Settings& settings, llvm::function_ref<Ran()> run_as_usual);

}  // namespace lambdajit::verify
