#pragma once

#include "lambdajit/abi.hpp"
#include "runtime/settings/settings.hpp"

namespace lambdajit {

// Whether a call under `auto` touches memory that only a GPU can reach, and so must run as if `cuda` were
// set.
bool needs_gpu(const lambdajit_call& call, const Settings& settings);

}  // namespace lambdajit
