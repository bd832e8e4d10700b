#pragma once

#include "lambdajit/abi.hpp"
#include "runtime/settings/settings.hpp"

namespace lambdajit {

class Kernel;
struct GpuDecision;

// After JIT code has kept the CPU's threads busy for `time`: counts what the GPU would have saved.
void note_missed_gain(const GpuDecision& decision, Kernel& kernel, std::int64_t time);

// Gives the message of an error, or null.
const char* run_call(const lambdajit_call& call, const Settings& settings);

}  // namespace lambdajit
