// A call in a region, with what it needs to run later: a copy of its arguments, and the values of its slots.
//
// The program's own code reads its captures when it runs. So a call that reads any of them outside its own
// arguments can wait only with built or JIT code, which takes the slots as they were.
#pragma once

#include <llvm/ADT/Twine.h>

#include "runtime/device/host_steps.hpp"
#include "runtime/schedule/call.hpp"
#include "runtime/schedule/explanation.hpp"

namespace lambdajit::region {

// The settings with the GPU left out, made when first wanted.
class CpuSettings {
 public:
  explicit CpuSettings(const Settings& settings) : given_(settings) {}
  const Settings& get();

 private:
  const Settings& given_;
  std::optional<Settings> changed_;
};

struct Recorded {
  // `is_pending` says whether an earlier call has yet to write some of a span.
  Recorded(const lambdajit_call& given, const Settings& settings, CpuSettings& cpu_settings,
           llvm::function_ref<bool(Span)> is_pending);

  // Every step of a map makes it, on an element of its own.
  bool is_sure(const Touch& touch) const;
  // As the program has made it, but on the copy of its arguments.
  lambdajit_call as_given() const;

  // For the trace. The first says what became of the call.
  void add_note(const llvm::Twine& text);
  const char* name_of(const Touch& touch) const;
  // A guess at the time of all its steps on one core.
  double work() const;

  lambdajit_call call;  // With the newest descriptor.
  const lambdajit_kernel& embedded;
  Kernel& kernel;
  bool is_stale = false;  // It must be recorded again after the earlier calls have run.
  bool may_fuse = false;
  bool may_wait = false;
  std::optional<BoundCall> bound;  // If it may fuse.
  llvm::SmallVector<Touch, 4> touches;

  const Version* version = &kernel.own;  // Runs its steps until the fused kernel can.
  bool has_taken_slots = false;  // It reads captures by reference, so only that version can run it now.
  bool wants_version = false;
  Explanation notes;

 private:
  // These give whether it may.
  bool find_summary(const Settings& settings);
  bool check_fusing();
  bool check_waiting(CpuSettings& cpu_settings);
  bool refuse(const llvm::Twine& why);

  const Version* find_built(const Settings& settings);
  bool could_wait() const;
  bool reads_pending(llvm::function_ref<bool(Span)> is_pending) const;
  bool is_variable(const Touch& touch) const;

  const bool is_reported_;
  llvm::SmallVector<Line, 8> arguments_;
};

}  // namespace lambdajit::region
