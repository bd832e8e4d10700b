// Merges and set operations on small values, with no branch on the comparator. Each step waits for the one
// before it, so several pieces take turns.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "contiguous.hpp"

namespace lambdajit::detail {

inline constexpr int interleaved_pieces = 4;

template <class It, class It2, class Out>
constexpr bool can_interleave() {
  if constexpr (is_contiguous<It>() && is_contiguous<It2>() && is_contiguous<Out>())
    return copies_as_bytes<It, Out>() && copies_as_bytes<It2, Out>() && sizeof(value_t<It>) <= 16;
  return false;
}

// `A` and `B` are the same but for `const`.
template <class A, class B>
struct merge_cursor {
  A *a, *a_end;
  B *b, *b_end;
  std::remove_const_t<A>* out;
};

// An `Operation` says which values it keeps, and has the library's algorithm for the last few. Unless it
// `keeps_all`, each output must have room for all of its inputs.
template <class Operation, class A, class B, class Less>
void interleave(merge_cursor<A, B> (&given)[interleaved_pieces], Less& less) {
  const auto step = [&](merge_cursor<A, B>& at) {
    const bool b_is_less = static_cast<bool>(less(*at.b, *at.a));
    bool a_is_less = !b_is_less;
    if constexpr (!Operation::keeps_all) a_is_less &= static_cast<bool>(less(*at.a, *at.b));
    const bool takes_b = Operation::keeps_second && b_is_less;
    if constexpr (std::is_scalar_v<A>) {
      const A a = *at.a, b = *at.b;
      *at.out = takes_b ? b : a;
    } else {
      *at.out = *(takes_b ? at.b : at.a);
    }
    at.out += Operation::keeps_all | takes_b | (Operation::keeps_first & a_is_less) |
              (Operation::keeps_common & !a_is_less & !b_is_less);
    at.a += !b_is_less, at.b += !a_is_less;
  };
  auto [first, second, third, fourth] = given;
  for (;;) {
    const auto safe = [](const merge_cursor<A, B>& at) { return std::min(at.a_end - at.a, at.b_end - at.b); };
    std::int64_t steps = std::min(std::min(safe(first), safe(second)), std::min(safe(third), safe(fourth)));
    if (steps < 8) break;
    for (; steps > 0; --steps) step(first), step(second), step(third), step(fourth);
  }
  given[0] = first, given[1] = second, given[2] = third, given[3] = fourth;
  for (merge_cursor<A, B>& at : given)
    at.out = Operation::in_library(at.a, at.a_end, at.b, at.b_end, at.out, std::ref(less));
}

}  // namespace lambdajit::detail
