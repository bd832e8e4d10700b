// LAMBDAJIT_VERIFY. The ahead-of-time code cannot be pointed at a copy, so it runs in order on the program's
// own memory, what it wrote is copied out, and the old bytes go back before the call runs as usual.
#pragma once

#include "runtime/model/settings.hpp"

namespace lambdajit::verify {

// In place of `run_call`. Gives the message of an error, or null.
const char* run(const lambdajit_call& call, const Settings& settings);

}  // namespace lambdajit::verify
