// What the runtime knows about each kind of call: one row for each `lambdajit_skeleton`.
#pragma once

#include <iterator>

#include "lambdajit/abi.hpp"

namespace lambdajit {

struct Skeleton {
  // What it leaves at the call's `total`.
  enum Result : std::uint8_t { nothing, value, count, two_places };
  // What a proof must show besides independent steps; see proof/whole_call.cpp.
  enum Rule : std::uint8_t { no_more, associative, apart_outputs, harmless_ahead, strict_order, same_walk };

  const char* name;  // Also of its files under compile/skeletons.
  Result result = nothing;
  Rule rule = no_more;
  bool has_steps = true;      // Otherwise the program's own code does the work, and there is nothing to plan.
  bool is_sliceable = false;  // Any range of its steps can run by itself, in any version of the code.
  bool fuses = false;         // It can end a pass of maps.
  bool sums = false;          // How it groups its values may change their rounding.
  bool can_be_replayed = false;
  bool ends_early = false;  // So its length says little about its work.
  bool is_n_log_n = false;

  bool has_comparator() const { return rule == strict_order; }
};

inline constexpr Skeleton skeletons[] = {
    {.name = "in order", .has_steps = false},
    {.name = "map", .is_sliceable = true, .fuses = true, .can_be_replayed = true},
    {.name = "reduce",
     .result = Skeleton::value,
     .is_sliceable = true,
     .fuses = true,
     .sums = true,
     .can_be_replayed = true},
    {.name = "scan", .rule = Skeleton::associative, .fuses = true, .sums = true, .can_be_replayed = true},
    {.name = "select",
     .result = Skeleton::count,
     .rule = Skeleton::apart_outputs,
     .fuses = true,
     .can_be_replayed = true},
    {.name = "search", .result = Skeleton::count, .rule = Skeleton::harmless_ahead, .ends_early = true},
    {.name = "extremes", .result = Skeleton::two_places, .rule = Skeleton::strict_order},
    {.name = "sort", .rule = Skeleton::strict_order, .can_be_replayed = true, .is_n_log_n = true},
    {.name = "pieces"},
    {.name = "parts", .has_steps = false},
    {.name = "merge", .result = Skeleton::count, .rule = Skeleton::same_walk, .can_be_replayed = true},
};
static_assert(std::size(skeletons) == lambdajit_merge + 1);

inline const Skeleton& skeleton_of(lambdajit_skeleton kind) { return skeletons[kind]; }
inline const Skeleton& skeleton_of(const lambdajit_call& call) { return skeletons[call.skeleton]; }

inline std::size_t size_of_result(const lambdajit_call& call) {
  const std::size_t sizes[] = {0, call.value_size, sizeof(std::int64_t), 2 * sizeof(std::int64_t)};
  return sizes[skeleton_of(call).result];
}

inline constexpr std::uint32_t flags_of_set_operation =
    lambdajit_call_keeps_first | lambdajit_call_keeps_second | lambdajit_call_keeps_common;

// Then its result says how far.
inline bool fills_only_start(const lambdajit_call& call) {
  return call.skeleton == lambdajit_select || (call.flags & flags_of_set_operation) != 0;
}

inline std::int64_t length_of_first_range(const lambdajit_call& merge) {
  return *static_cast<const std::int64_t*>(merge.arguments);
}

constexpr std::uint32_t flags_of_loop(lambdajit_skeleton kind) {
  return lambdajit_call_loop | lambdajit_call_bitwise |
         (kind == lambdajit_search ? lambdajit_call_predicate | lambdajit_call_open_ended : 0U);
}

inline bool is_stencil(const lambdajit_call& call) { return (call.flags & lambdajit_call_stencil) != 0; }

}  // namespace lambdajit
