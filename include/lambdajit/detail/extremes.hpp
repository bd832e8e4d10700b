// The extremes skeleton: the places of the least and the greatest, with the standard's choice among equals.
// Its values are places, so the comparator always sees the range's own elements.
#pragma once

#include <algorithm>
#include <vector>

#include "callables.hpp"
#include "iterators.hpp"
#include "pieces.hpp"

namespace lambdajit::detail {

struct extreme_places {
  std::int64_t least = 0, greatest = 0;
};

template <std::uint32_t Flags, class First, class Function>
struct extremes_kernel {
  First first;
  std::int64_t count;
  Function function;

  static constexpr bool wants_least = (Flags & lambdajit_call_least) != 0;
  static constexpr bool wants_greatest = (Flags & lambdajit_call_greatest) != 0;

  bool less(std::int64_t a, std::int64_t b) {
    First left = advanced(first, a);
    First right = advanced(first, b);
    return static_cast<bool>(function(*left, *right));
  }

  void step(std::int64_t, void* answer, void* pair) {
    const std::int64_t a = static_cast<std::int64_t*>(pair)[0];
    const std::int64_t b = static_cast<std::int64_t*>(pair)[1];
    // Tells the analysis which elements can be read.
    if (std::uint64_t(a) >= std::uint64_t(count)) __builtin_unreachable();
    if (std::uint64_t(b) >= std::uint64_t(count)) __builtin_unreachable();
    *static_cast<bool*>(answer) = less(a, b);
  }

  extreme_places find(std::int64_t begin, std::int64_t end) {
    const First from = advanced(first, begin);
    const First to = advanced(first, end);
    if constexpr (wants_least && wants_greatest) {
      const auto both = std::minmax_element(from, to, as_argument(function));
      return {length(first, both.first), length(first, both.second)};
    } else if constexpr (wants_least) {
      return {length(first, std::min_element(from, to, as_argument(function))), 0};
    } else {
      return {0, length(first, std::max_element(from, to, as_argument(function)))};
    }
  }

  void run_in_order(std::int64_t, void* total) { *static_cast<extreme_places*>(total) = find(0, count); }

  void run_on_threads(std::int64_t, void* total, int threads) {
    const std::int64_t size = pieces_of(count, 8 * threads);
    std::vector<extreme_places> found(pieces_of(count, size));
    for_each_piece(std::int64_t(found.size()), threads, [&](std::int64_t piece) {
      found[piece] = find(piece * size, std::min(count, (piece + 1) * size));
    });
    extreme_places& best = *static_cast<extreme_places*>(total) = found.front();
    for_each_piece(std::int64_t(found.size()) - 1, 1, [&](std::int64_t piece) {
      const extreme_places& later = found[piece + 1];
      if (wants_least && less(later.least, best.least)) best.least = later.least;
      if (wants_greatest &&
          (wants_least ? !less(later.greatest, best.greatest) : less(best.greatest, later.greatest))) {
        best.greatest = later.greatest;
      }
    });
  }

  using value_type = std::int64_t;
  static constexpr lambdajit_skeleton skeleton = lambdajit_extremes;
  static constexpr std::uint32_t call_flags = Flags | lambdajit_call_predicate;
  static constexpr const char* not_embedded = nullptr;
  static constexpr bool changes_itself = !is_callable_on<const Function, First, First>();
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<extremes_kernel, &extremes_kernel::step>}, {}};
};

// `Flags` is `lambdajit_call_least`, `lambdajit_call_greatest` or both. An empty range gives zeros.
template <std::uint32_t Flags, class Context, class First, class Function>
extreme_places find_extremes(Context context, std::int64_t count, First first, Function function) {
  extremes_kernel<Flags, First, Function> kernel{first, count, std::move(function)};
  extreme_places found;
  launch(context, kernel, count, count, &found);
  return found;
}

}  // namespace lambdajit::detail
