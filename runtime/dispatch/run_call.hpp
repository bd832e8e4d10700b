#pragma once

#include "lambdajit/abi.hpp"
#include "runtime/settings/settings.hpp"

namespace lambdajit {

// Gives the message of an error, or null.
const char* run_call(const lambdajit_call& call, const Settings& settings);

}  // namespace lambdajit
