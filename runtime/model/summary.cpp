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

// Every lambda's summary is in the program, and most of its bytes are those of zero or of `absent`. So for
// each eight there is a mask of the ones that differ from the byte before, and then those.
std::string packed(llvm::StringRef bytes) {
  std::string made = to_bytes(std::uint32_t(bytes.size()));
  std::size_t mask = 0;
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    if (k % 8 == 0) mask = made.size(), made += '\0';
    if (bytes[k] != (k > 0 ? bytes[k - 1] : 0)) made[mask] = char(made[mask] | 1 << k % 8), made += bytes[k];
  }
  return made;
}

// Empty if it is damaged.
std::string unpacked(llvm::StringRef bytes) {
  std::uint32_t size = 0;
  if (!take_bytes(bytes, size) || size / 8 > bytes.size()) return {};
  std::string made(size, 0);
  char mask = 0, byte = 0;
  for (std::size_t k = 0; k < size; made[k++] = byte) {
    if ((k % 8 == 0 && !take_bytes(bytes, mask)) || ((mask >> k % 8 & 1) != 0 && !take_bytes(bytes, byte)))
      return {};
  }
  return bytes.empty() ? made : std::string();
}

}  // namespace

std::string serialise(const Summary& summary) {
  return packed(with_parts(summary, [](const auto&... parts) { return to_bytes(parts...); }));
}

std::optional<Summary> deserialise(std::string_view given) {
  const std::string whole = unpacked(given);
  llvm::StringRef bytes = whole;
  Summary summary;
  const bool is_whole = with_parts(summary, [&](auto&... parts) { return take_bytes(bytes, parts...); });
  return is_whole && bytes.empty() ? std::optional(std::move(summary)) : std::nullopt;
}

}  // namespace lambdajit
