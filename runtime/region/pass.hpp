// Consecutive calls that run as one trip over their steps: step i of each, then step i + 1 of each.
//
// That changes the order of two accesses only if they belong to different steps. So it is legal when no
// step of one call writes what a different step of another touches.
#pragma once

#include "runtime/region/recorded.hpp"

namespace lambdajit::region {

using Members = llvm::ArrayRef<std::unique_ptr<Recorded>>;

class Pass {
 public:
  // If not, leaves the reason in the call's note.
  bool admits(Recorded& call) const;
  void add(std::unique_ptr<Recorded> call) { members_.push_back(std::move(call)); }

  bool reads(Span span) const { return has_touch(span, true, false); }
  bool writes(Span span) const { return has_touch(span, false, true); }
  bool touches(Span span) const { return has_touch(span, true, true); }

  // What lies within `span` need not be stored, unless it `is_read_later`.
  void discard(Span span, llvm::function_ref<bool(Span)> is_read_later);

  // Gives the message of an error, or null.
  const char* run(const Settings& settings);

 private:
  bool has_touch(Span span, bool reading, bool writing) const;

  llvm::SmallVector<std::unique_ptr<Recorded>, 4> members_;
};

// Runs a call as outside a region, with `note` added to its reason.
const char* run_alone(const lambdajit_call& call, const Settings& settings, const std::string& note);

}  // namespace lambdajit::region
