// Consecutive calls that run as one trip over their steps: step i of each, then step i + 1 of each.
//
// That changes the order of two accesses only if they belong to different steps. So it is legal when no
// step of one call writes what a different step of another touches.
#pragma once

#include "runtime/model/fusion.hpp"
#include "runtime/region/recorded.hpp"
#include "runtime/schedule/report.hpp"

namespace lambdajit::region {

using Members = llvm::ArrayRef<std::unique_ptr<Recorded>>;

// A step of a fold may take two or four elements, and then goes with as many steps of the maps before it.
std::int64_t group_of(const Recorded& call, std::int64_t map_steps);

class Pass {
 public:
  // If not, leaves the reason in the call's notes.
  bool admits(Recorded& call, bool on_gpu) const;
  void add(std::unique_ptr<Recorded> call) { members_.push_back(std::move(call)); }

  Members members() const { return members_; }
  // Otherwise its one call can run as it is.
  bool needs_fusing() const { return members_.size() > 1 || members_.front()->has_taken_slots; }

  bool reads(Span span) const { return has_touch(span, true, false); }
  bool writes(Span span) const { return has_touch(span, false, true); }
  bool touches(Span span) const { return has_touch(span, true, true); }
  bool overwrites(Span span) const;

  // What lies within `span` need not be stored, unless it `is_read_later`.
  void discard(Span span, llvm::function_ref<bool(Span)> is_read_later);

  // Gives the message of an error, or null.
  const char* run(const Settings& settings, ResidentArrays& resident);
  // Reports each call, with `notes` added. `fusion` is null unless it `needs_fusing`.
  void report(const Settings& settings, Outcome outcome, const Fusion* fusion,
              llvm::ArrayRef<std::string> notes);

 private:
  bool has_touch(Span span, bool reading, bool writing) const;

  llvm::SmallVector<std::unique_ptr<Recorded>, 4> members_;
};

// Whether the access is sure to write every byte of its footprint, from the first to the last.
bool fills_its_span(const Access& access, const Footprint& print, const lambdajit_call& call);

// Runs a call as outside a region, with `notes` added to its report.
const char* run_alone(const lambdajit_call& call, const Settings& settings, const Explanation& notes,
                      const Surroundings& surroundings = {});

}  // namespace lambdajit::region
