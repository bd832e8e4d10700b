// A kernel whose callees have been resolved is a new kernel, with a descriptor, a summary and code of its
// own. It does what its predecessor does for any callees, so calls always use the newest of the line.
#pragma once

#include "runtime/schedule/callees/targets.hpp"
#include "runtime/schedule/kernel.hpp"

namespace lambdajit {

struct Successor : DerivedKernel {
  static constexpr int most_generations = 16;

  Settled settled;
  int generation = 0;
  std::vector<CalleeIdentity> from_libraries;
  // So many libraries had been unloaded when those were last there.
  std::atomic<std::uint64_t> checked_after = 0;
};

// Looks at the call's real callees, and starts the job that makes a successor if any can be inlined.
void ask_for_successor(Kernel& kernel, const lambdajit_call& call, Evaluation& evaluation,
                       const Settings& settings);

// Drops the line if a library that it took code from has gone.
const lambdajit_kernel& newest_descriptor(const lambdajit_kernel& embedded);
void newest_descriptor(const lambdajit_kernel&&) = delete;

}  // namespace lambdajit
