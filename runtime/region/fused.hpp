// A pass as one call of a kernel that the runtime has made itself. The dispatcher treats it like any other:
// it proves it again, specialises it, and chooses its device. In place of ahead-of-time code it has the
// calls' own, which take turns on strips of steps that stay in the cache.
#pragma once

#include "runtime/region/plan.hpp"

namespace lambdajit::region {

class FusedCall {
  AlignedBytes block_;

 public:
  FusedCall(Members members, const Settings& settings);
  FusedCall(const FusedCall&) = delete;
  FusedCall& operator=(const FusedCall&) = delete;

  // After it has run, in `time`.
  void finish(std::int64_t time);

  const Plan plan;
  lambdajit_call call;

 private:
  static void run_in_strips(void* block, std::int64_t begin, std::int64_t end, void* total, bool fresh);
  // With a scan or a select, which cannot run in strips.
  static void run_in_turn(void* block, std::int64_t steps, void* total, int threads);
  static void merge(void* block, void* total, void* part);
  void run_maps(void* block, std::int64_t begin, std::int64_t end) const;  // All the calls but the last.
  void run_member(void* block, std::size_t k, std::int64_t begin, std::int64_t end, void* total,
                  bool fresh) const;
  void run_rest() const;
  void choose_policy();

  Members members_;
};

}  // namespace lambdajit::region
