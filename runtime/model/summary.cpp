#include "runtime/model/summary.hpp"

#include "runtime/base/bytes.hpp"

namespace lambdajit {
namespace {

template <class AnySummary, class Visit>
auto with_parts(AnySummary& s, Visit visit) {
  return visit(s.nodes, s.slots, s.bases, s.accesses, s.effects, s.sites, s.taps, s.cells, s.signed_divisors,
               s.texts, s.key, s.is_associative, s.step_may_trap, s.may_abort, s.divisors, s.ignores_rounding,
               s.own_spans, s.data_base, s.is_equivalence, s.uses_thread_local, s.has_effects_set_aside,
               s.uses_locale, s.arguments_escape, s.writes_arguments, s.has_effects, s.owners,
               s.journal.notes, s.journal.reads, s.journal.stops, s.journal.fences, s.journal.is_possible,
               s.journal.can_run_ahead);
}

}  // namespace

std::string serialise(const Summary& summary) {
  return with_parts(summary, [](const auto&... parts) { return to_bytes(parts...); });
}

std::optional<Summary> deserialise(std::string_view given) {
  llvm::StringRef bytes = given;
  Summary summary;
  const bool is_whole = with_parts(summary, [&](auto&... parts) { return take_bytes(bytes, parts...); });
  return is_whole && bytes.empty() ? std::optional(std::move(summary)) : std::nullopt;
}

}  // namespace lambdajit
