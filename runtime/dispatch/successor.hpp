// A kernel whose callees have been resolved is a new kernel, with a descriptor, a summary and code of its
// own. It does what its predecessor does for any callees, so calls always use the newest of the line.
#pragma once

#include "runtime/callees/plan.hpp"
#include "runtime/dispatch/kernel.hpp"

namespace lambdajit {

struct Successor {
  static constexpr int most_generations = 16;

  lambdajit_kernel descriptor{};
  lambdajit_kernel_state state{};
  Source source;
  Settled settled;
  int generation = 0;
  std::vector<CalleeIdentity> from_libraries;
  std::atomic<std::uint64_t> checked_after =
      0;  // So many libraries had been unloaded when those were last there.
};

// Starts the job that makes the successor of `kernel`, unless one has been started.
void ask_for_successor(Kernel& kernel, const lambdajit_kernel& descriptor, Plan plan, std::uint64_t unloaded);

// Drops the line if a library that it took code from has gone.
const lambdajit_kernel& newest_descriptor(const lambdajit_kernel& embedded);
void newest_descriptor(const lambdajit_kernel&&) = delete;

}  // namespace lambdajit
