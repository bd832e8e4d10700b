#include "runtime/region/pass.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FormatVariadic.h>

#include "runtime/base/clock.hpp"
#include "runtime/region/fused.hpp"
#include "runtime/schedule/execute.hpp"

namespace lambdajit::region {
namespace {

// More would gain little, as memory is no longer the limit, and would take long to compile.
constexpr std::size_t most_members = 16;
// The processor follows only so many streams at a time.
constexpr std::size_t most_touches = 64;

// With a step for each `group` of the access's own.
Footprint grouped(Footprint print, std::int64_t group) {
  print.offset += std::min<std::int64_t>(print.step, 0) * (group - 1);
  print.width += std::abs(print.step) * (group - 1);
  print.step *= group;
  print.first /= group;
  print.last /= group;
  return print;
}

void report_with(const Settings& settings, const lambdajit_call& call, Outcome outcome,
                 const Explanation& notes) {
  if (outcome.why.empty()) return;  // It met an error, and did not run.
  outcome.why.add(notes);
  report(settings, call, outcome);
}

}  // namespace

std::int64_t group_of(const Recorded& call, std::int64_t map_steps) {
  const std::int64_t group = map_steps / call.call.steps;
  return !call.may_wait && skeleton_of(call.call).is_sliceable && call.call.elements == map_steps &&
                 (group == 2 || group == 4)
             ? group
             : 1;
}

bool Pass::admits(Recorded& call, bool on_gpu) const {
  const auto refuse = [&](const llvm::Twine& why) {
    call.add_note("not fused with the call before, as " + why);
    return false;
  };
  if (is_stencil(call.call) || is_stencil(members_.front()->call)) return false;  // They may share a sweep.
  const std::int64_t steps = members_.front()->call.steps;
  const std::int64_t group = group_of(call, steps);
  if (steps / group != call.call.steps) return refuse("they differ in length");
  if (steps % group != 0 && on_gpu) return refuse("its last few elements are folded on the host");
  std::size_t touches = call.touches.size();
  for (const std::unique_ptr<Recorded>& member : members_) {
    touches += member->touches.size();
    for (const Touch& earlier : member->touches) {
      for (const Touch& later : call.touches) {
        if ((!earlier.writes && !later.writes) || !earlier.span().overlaps(later.span())) continue;
        const bool is_packed = later.writes && call.call.skeleton == lambdajit_select;
        if (!is_packed && !find_conflict(grouped(earlier.print, group), later.print)) continue;
        return refuse(llvm::Twine("an element ") + (later.writes ? "writes" : "reads") + ", through `" +
                      call.name_of(later) + "`, what another element " +
                      (earlier.writes ? "writes" : "reads") + " at " + member->call.file + ":" +
                      llvm::Twine(member->call.line));
      }
    }
  }
  return (members_.size() < most_members && touches <= most_touches) || refuse("that pass is full");
}

bool Pass::has_touch(Span span, bool reading, bool writing) const {
  return llvm::any_of(members_, [&](const std::unique_ptr<Recorded>& member) {
    return llvm::any_of(member->touches, [&](const Touch& touch) {
      return (touch.writes ? writing : reading) && touch.span().overlaps(span);
    });
  });
}

bool Pass::overwrites(Span span) const {
  return llvm::any_of(members_, [&](const std::unique_ptr<Recorded>& member) {
    return llvm::any_of(member->touches, [&](const Touch& touch) {
      return touch.span().contains(span) &&
             fills_its_span(member->kernel.summary.accesses[touch.access], touch.print, member->call);
    });
  });
}

void Pass::discard(Span span, llvm::function_ref<bool(Span)> is_read_later) {
  for (const std::unique_ptr<Recorded>& member : members_) {
    for (Touch& touch : member->touches) {
      if (touch.writes && span.contains(touch.span()) && !is_read_later(touch.span()))
        touch.is_discarded = true;
    }
  }
}

const char* Pass::run(const Settings& settings, ResidentArrays& resident) {
  Recorded& first = *members_.front();
  if (!needs_fusing()) return run_alone(first.as_given(), settings, first.notes, {&resident, &*first.bound});

  FusedCall fused(members_, settings);
  Outcome outcome{.start = now()};
  fused.call.part_of = &outcome;
  if (const char* error =
          run_call(fused.call, settings, {.resident = &resident, .is_proven = fused.is_proven()}).error)
    return error;
  fused.finish(resident);
  // Code of its own lets the call wait next time.
  if (members_.back()->wants_version)
    members_.back()->kernel.memory.add_time(now() - outcome.start, settings);
  if (settings.reports()) report(settings, outcome, &fused.fusion, {});
  return nullptr;
}

void Pass::report(const Settings& settings, Outcome outcome, const Fusion* fusion,
                  llvm::ArrayRef<std::string> notes) {
  const Code::Kind whole = outcome.code;
  for (const auto [k, member] : llvm::enumerate(members_)) {
    if (members_.size() > 1) {
      member->add_note(llvm::formatv("fused as call {0} of {1} in one pass", k + 1, members_.size()));
    }
    for (const std::string& note : notes) member->add_note(note);
    if (whole == Code::jit && fusion != nullptr && fusion->members[k].stores_nothing)
      member->add_note("its output is never stored");
    outcome.code = whole != Code::own ? whole : member->version->kind;
    report_with(settings, member->call, outcome, member->notes);
  }
}

bool fills_its_span(const Access& access, const Footprint& print, const lambdajit_call& call) {
  return call.skeleton == lambdajit_map && access.writes() && is_certain(access, print) &&
         print.step == print.width && print.first == 0 && print.last == call.steps - 1;
}

const char* run_alone(const lambdajit_call& call, const Settings& settings, const Explanation& notes,
                      const Surroundings& surroundings) {
  if (notes.empty() || !settings.reports() || call.part_of != nullptr)
    return run_call(call, settings, surroundings).error;
  Outcome outcome{.start = now()};
  lambdajit_call part = call;
  part.part_of = &outcome;
  const llvm::scope_exit tell([&] { report_with(settings, call, outcome, notes); });  // Also if it throws.
  return run_call(part, settings, surroundings).error;
}

}  // namespace lambdajit::region
