// Decides, from one call's footprints, whether its steps are independent and what its code may assume.
//
// The footprints were found on the assumption that no slot changes during the call. If they show no write
// to a slot, there can be no first step that breaks the assumption, so it holds.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <string>

#include "runtime/proof/evaluate.hpp"

namespace lambdajit {

// Why steps may depend on each other.
struct Obstacle {
  enum Kind : std::uint8_t {
    none,
    effect,
    unreadable,
    unknown_address,
    writes_slot,
    overlap,
    mapped_twice,
    guarded_file,
    // Of the skeletons that run as a whole.
    callable_writes,
    not_associative,
    no_key,
    no_equivalence,
    ties,
    compares_ahead,
    may_trap,
    reads_ahead,
    sets_errno,
  };
  Kind kind = none;
  std::uint32_t first = absent;   // An effect, a slot, or an access; in a pair, the write.
  std::uint32_t second = absent;  // The slot or access that the write meets.
  std::int64_t distance = 0;      // From the writing step to the other, if it is known.
  std::uintptr_t callee = 0;      // Of a call through a fixed pointer.
};

// A few hundred bytes that every step reads and none writes.
struct Table {
  std::uint32_t base;
  std::int64_t offset;
  std::string_view bytes;
};

struct Verdict {
  Obstacle obstacle;
  Obstacle against_footprints;  // Why they do not hold. It need not be the first obstacle.
  Stable stable = Stable::none;
  bool has_effects = true;
  bool writes_arguments = false;
  bool footprints_hold = false;  // Like `Stable::all`, but also with atomics if no other thread joins in.
  // Two ways in which a map or a reduction under a policy keeps all its slots although `stable` says less.
  bool survives_effects = false;  // On the CPU: its effects and its threads' own memory leave them alone.
  bool stops_at_effects =
      false;  // On the GPU: they are rare, and a step that meets one leaves the rest to the CPU.
  std::uint64_t isolated = 0;  // The bases that share no written byte with another base.
  llvm::SmallVector<Table, 4> tables;

  bool independent() const { return obstacle.kind == Obstacle::none; }
};

// If step i of `a` and another step i + d of `b` can touch the same byte, gives d, or 0 if it is unknown.
std::optional<std::int64_t> find_conflict(const Footprint& a, const Footprint& b);

Verdict prove(const Summary& summary, Evaluation& evaluation, const lambdajit_call& call);

// A sentence that tells the user what stands in the way.
std::string explain(const Summary& summary, const Obstacle& obstacle);
// And how to get it out of the way, if that is known.
std::string explain_and_advise(const Summary& summary, const Obstacle& obstacle, const lambdajit_call& call);

}  // namespace lambdajit
