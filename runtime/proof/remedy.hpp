// For a call whose steps are not independent: how threads may share it all the same, with the same result.
#pragma once

#include "runtime/proof/bound_call.hpp"

namespace lambdajit {

struct Remedy {
  // How the notes of one write are applied.
  enum Way : std::uint8_t {
    apart,        // By the thread that made them: no other step has their place.
    table,        // To a table for each thread, as their order does not matter.
    ordered,      // Block after block.
    interleaved,  // Likewise, and step by step with the others that go this way.
    appended,
  };
  struct Target {
    Span span;  // For an append, the vector's spare capacity.
    Way way;
  };

  RemedyKind kind = RemedyKind::none;
  // Of a journal.
  llvm::SmallVector<Target, 4> targets;  // One for each note.
  llvm::SmallVector<Span, 4> fences;
  std::int64_t table_entries = 0;
  bool commutes = false;  // Every write could be an atomic update, as on a GPU.
};

// A table is worth clearing and merging for this many steps to an entry.
inline constexpr std::int64_t steps_for_an_entry = 4;

Remedy find_remedy(BoundCall& bound, const lambdajit_call& call, std::int64_t steps);

// A sentence that tells the user how the call is shared.
std::string explain_remedy(const Summary& summary, const Remedy& remedy);

}  // namespace lambdajit
