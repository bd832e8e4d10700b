// A call in a region, with what it needs to run later: a copy of its arguments, and the values of its slots.
//
// Ahead-of-time code reads its captures when it runs. So a call that reads any of them outside its own
// arguments can wait only once it has JIT code, which takes the slots as they were.
#pragma once

#include <llvm/ADT/Twine.h>

#include "runtime/dispatch/kernel.hpp"
#include "runtime/support/span.hpp"

namespace lambdajit::region {

// Memory that stays in one place and is no larger than this counts as a variable or a table, not an array.
inline constexpr std::int64_t largest_table = 16 << 10;

struct alignas(64) Line {
  char bytes[64];
};
using AlignedBytes = std::vector<Line>;

// An access that some step makes, outside the call's arguments.
struct Touch {
  Footprint print;
  std::uint32_t access;
  bool writes;
  bool is_element;  // Step i has its own bytes, at a place that is known exactly.
  bool is_certain;  // ...and every step makes it.
  bool is_discarded = false;

  Span span() const { return {print.low, print.high}; }
};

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

  bool is_stencil() const { return (call.flags & lambdajit_call_stencil) != 0; }

  // For the trace.
  void add_note(const llvm::Twine& text);
  const char* name_of(const Touch& touch) const;
  // Of a step on one core, or zero if that is unknown.
  double time_per_step() const;

  lambdajit_call call;
  Kernel& kernel;
  bool is_stale = false;  // It must be recorded again after the earlier calls have run.
  bool may_fuse = false;
  bool may_wait = false;
  std::optional<Evaluation> evaluation;  // If it may fuse.
  Verdict verdict;
  llvm::SmallVector<Touch, 4> touches;

  const Version* version = nullptr;  // Stands in for the ahead-of-time code.
  bool wants_version = false;
  std::string note;

 private:
  // These give whether it may.
  bool find_summary(const Settings& settings);
  bool check_fusing();
  bool check_waiting(CpuSettings& cpu_settings);
  bool refuse(const llvm::Twine& why);

  bool reads_pending(llvm::function_ref<bool(Span)> is_pending) const;
  bool is_variable(const Touch& touch) const;

  const bool is_reported_;
  llvm::SmallVector<Line, 8> arguments_;
};

}  // namespace lambdajit::region
