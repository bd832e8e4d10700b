// Everything that one version of a kernel's code takes for granted. A call may run that code only if it
// passes the guard, and the cache key holds all of it.
#pragma once

#include <string>
#include <vector>

#include "runtime/model/knobs.hpp"
#include "runtime/model/skeleton.hpp"
#include "runtime/model/summary.hpp"

namespace lambdajit {

// How far a stencil's offsets reach along each axis.
using Radius = std::array<std::uint16_t, 3>;
inline constexpr std::uint16_t any_radius = 65535;

// A radius as a number that an index can be compared with.
inline std::int64_t distance_of(std::uint16_t radius) {
  return radius == any_radius ? std::int64_t{1} << 60 : radius;
}

struct StencilMode {
  std::uint32_t output_size = 0;
  std::uint32_t rank = 0;  // Zero if the call is no stencil.
  Radius radius{};
  // Not zero if in every grid a row's positions follow each other, from a multiple of 16 bytes on.
  std::uint16_t has_aligned_rows = 0;

  bool operator==(const StencilMode&) const = default;
};

// Those of a call's flags that its code may depend on.
inline constexpr std::uint32_t flags_of_code = ~(lambdajit_call_may_wait | lambdajit_call_stays_cached |
                                                 lambdajit_call_has_rest | lambdajit_call_has_fences);

// How code gives the sequential result on threads, although its steps are not independent.
enum class RemedyKind : std::uint8_t {
  none,
  journal,        // See journal.hpp.
  journal_ahead,  // And a step may have an effect, so later ones run before it is known that they should.
  owner_check,    // A pass over the containers that the steps use comes first.
  tie_check,      // It sorts a copy, which counts only if values that tie are the same.
};

inline bool keeps_journal(RemedyKind kind) {
  return kind == RemedyKind::journal || kind == RemedyKind::journal_ahead;
}

struct Mode {
  std::uint64_t marked = 0;      // On the GPU: the bases whose writes leave marks.
  std::uint64_t sources = 0;     // On the GPU: bases that are all one pointer, to a select's values.
  std::uint64_t value_size = 0;  // These three are the call's.
  lambdajit_skeleton skeleton = lambdajit_map;
  std::uint32_t flags = 0;
  StencilMode stencil;
  Stable stable = Stable::none;  // These slots are read once, before the call.
  bool independent = false;      // Proven: steps may run in any order, and cells have private copies.
  bool fuse = false;             // a * b + c may round once.
  bool own_maths = false;        // Vector or GPU maths functions may stand in for the program's.
  bool regroup = false;          // A reduction may keep several partial sums.
  bool narrow = false;           // Step numbers fit 31 bits.
  bool no_folding = false;       // The rounding mode is not the compiler's, so nothing becomes a constant.
  bool vouched = false;          // Independent, though this kernel's own summary does not show it.
  bool exceeds_cache = false;    // On the CPU: outputs are better streamed.
  bool may_reserve = false;      // On the GPU: much memory may stay set aside for local arrays.
  bool is_relocated = false;     // On the CPU: each base has a word, after the slots, for where it now lies.
  bool may_tag = false;          // A sort has a policy, so it may keep a key beside each value.
  bool keeps_effects = false;    // Steps may reach them, although all slots are stable.
  RemedyKind remedy = RemedyKind::none;  // With one, the code is `independent`.
  std::array<bool, 2> unused{};          // In place of padding, as the bytes go into the cache key.

  bool operator==(const Mode&) const = default;
};

struct Variant {
  struct Constant {
    std::uint64_t slot, value;
  };
  struct ConstantTable {
    std::uint32_t base;
    std::int64_t offset;
    std::string bytes;
    bool takes_all = false;  // Every access to the base goes to the copy, and its writes are lost.
  };

  Mode mode;
  std::uint64_t isolated = 0;
  std::uint64_t aligned = 0;
  std::vector<Constant> constants;
  std::vector<ConstantTable> tables;
  Tuning tuning;                    // Asked of the compiler. It changes no result, so no guard looks at it.
  std::uint32_t most_lanes = 128;   // Nor does this, but code for a few steps would be slow for many.
  std::uint64_t shuffled = 0;       // Nor this: the ranges whose elements were seen not to count up.
  bool streams_on_request = false;  // For built code, which cannot know the size of its data.

  bool streams() const {
    return tuning.value_or(Knob::streaming, mode.exceeds_cache ? streaming_on : streaming_off) ==
           streaming_on;
  }
  std::string key() const;
};

}  // namespace lambdajit
