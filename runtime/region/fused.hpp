// A pass as one call of a kernel that the runtime has made itself, which is then specialised, placed and
// tuned like any other. In place of the program's own code it has that of its calls, which take turns on
// strips of steps that stay in the cache.
#pragma once

#include "runtime/region/fusion.hpp"

namespace lambdajit::region {

class FusedCall {
  AlignedBytes block_;

 public:
  FusedCall(Members members, const Settings& settings);
  FusedCall(const FusedCall&) = delete;
  FusedCall& operator=(const FusedCall&) = delete;

  // Only a proof on the kernel's own summary gives threads their own cells.
  bool is_proven() const { return members_.back()->kernel.summary.cells.empty(); }
  // After it has run.
  void finish(ResidentArrays& resident);

  const Fusion fusion;
  lambdajit_call call;

 private:
  static void run_in_strips(void* block, std::int64_t begin, std::int64_t end, void* total, bool fresh);
  // With a scan or a select, which cannot run in strips.
  static void run_in_turn(void* block, std::int64_t steps, void* total, int threads);
  static void merge(void* block, void* total, void* part);
  void* arguments_of_last() const {
    return static_cast<char*>(call.arguments) + fusion.members.back().arguments;
  }
  void run_maps(std::int64_t begin, std::int64_t end) const;  // All the calls but the last.
  void run_rest(ResidentArrays& resident) const;

  Members members_;
  llvm::SmallVector<HostSteps, 4> steps_;  // Of each call.
};

}  // namespace lambdajit::region
