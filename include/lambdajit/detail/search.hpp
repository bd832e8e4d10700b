// The search skeleton: the first step that passes a test. Pieces start in order, and stop once one is found.
#pragma once

#include <algorithm>

#include "iterators.hpp"
#include "pieces.hpp"

namespace lambdajit::detail {

template <std::uint32_t Flags, class First, class First2, class Function>
struct search_kernel {
  First first;
  First2 first2;
  Function function;

  std::int64_t find(std::int64_t begin, std::int64_t end) {
    First in = advanced(first, begin);
    First2 in2 = advanced(first2, begin);
    for (; begin < end; ++begin, (void)++in, (void)++in2) {
      if (call_on(function, in, in2)) break;
    }
    return begin;
  }

  void step(std::int64_t i, void* answer, void*) {
    First in = advanced(first, i);
    First2 in2 = advanced(first2, i);
    *static_cast<bool*>(answer) = static_cast<bool>(call_on(function, in, in2));
  }

  void run_in_order(std::int64_t count, void* total) { *static_cast<std::int64_t*>(total) = find(0, count); }

  void run_on_threads(std::int64_t count, void* total, int threads) {
    auto* best = static_cast<std::int64_t*>(total);
    const std::int64_t size = std::min<std::int64_t>(pieces_of(count, 16 * threads), 16384);
    for_each_piece(pieces_of(count, size), threads, [&](std::int64_t piece) {
      std::int64_t known = __atomic_load_n(best, __ATOMIC_RELAXED);
      if (known < piece * size) return;
      const std::int64_t end = std::min(count, (piece + 1) * size);
      const std::int64_t found = find(piece * size, end);
      while (found < std::min(known, end) &&
             !__atomic_compare_exchange_n(best, &known, found, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      }
    });
  }

  using value_type = bool;
  static constexpr lambdajit_skeleton skeleton = lambdajit_search;
  static constexpr std::uint32_t call_flags = Flags | lambdajit_call_predicate;
  static constexpr const char* not_embedded = nullptr;
  static constexpr bool changes_itself = !is_callable_on<const Function, First, First2>();
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<search_kernel, &search_kernel::step>}, {}};
};

// The first i for which `function(first[i], first2[i])`, or `count`. `first2` may be `none`.
template <std::uint32_t Flags = 0, class Context, class First, class First2, class Function>
std::int64_t find_first(Context context, std::int64_t count, First first, First2 first2, Function function) {
  search_kernel<Flags, First, First2, Function> kernel{first, first2, std::move(function)};
  std::int64_t found = count;
  launch(context, kernel, count, count, &found);
  return found;
}

}  // namespace lambdajit::detail
