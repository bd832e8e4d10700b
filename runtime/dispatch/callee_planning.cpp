// Whether a call should first have its callees resolved.
#include <bit>

#include "runtime/dispatch/planner.hpp"
#include "runtime/dispatch/successor.hpp"

namespace lambdajit {

std::optional<CodeChoice> Planner::resolve_callees(bool waits, bool pays) {
  Kernel::Callees& callees = kernel_.callees;
  const Successor* own = callees.made_as;
  if (evaluation_->reached_sites == 0 || (own != nullptr && own->generation == Successor::most_generations))
    return std::nullopt;

  if (callees.state == State::unasked) {
    const Summary& summary = kernel_.summary;
    const std::uint64_t fingerprint = fingerprint_of_sites(summary, *evaluation_);
    // New types in the data show in no fingerprint, so it is sampled again, ever more rarely.
    if (fingerprint == callees.hopeless &&
        !(has_targets_in_data(summary, *evaluation_) && std::has_single_bit(++callees.calls_on_data))) {
      return std::nullopt;
    }
    if (fingerprint == callees.promising && !waits && !pays) return CodeChoice::not_worth_it;

    const std::uint64_t unloaded = unloaded_libraries();
    Plan plan = make_plan(summary, *evaluation_, own != nullptr ? own->settled : Settled{});
    callees.hopeless = plan.is_empty() ? fingerprint : 0;
    if (plan.is_empty()) return std::nullopt;
    callees.promising = fingerprint;
    if (!waits && !pays) return CodeChoice::not_worth_it;
    ask_for_successor(kernel_, *call_.kernel, std::move(plan), unloaded);
  }
  if (waits) wait_for(callees);
  const State state = callees.state;
  decision_.is_superseded = state == State::ready;
  return state == State::failed ? std::nullopt : std::optional(CodeChoice::being_prepared);
}

}  // namespace lambdajit
