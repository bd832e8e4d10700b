// The search skeleton: the first step that passes a test. Pieces start in order, and stop once one is found.
#pragma once

#include <algorithm>

#include "finders.hpp"
#include "iterators.hpp"
#include "pieces.hpp"
#include "short_cuts.hpp"

namespace lambdajit::detail {

// Lowers `best` to the first match. `find(begin, end)` gives that of a piece, or `end`.
template <class Find>
void find_on_threads(std::int64_t count, int threads, std::int64_t& best, Find find) {
  const std::int64_t size = std::min<std::int64_t>(pieces_of(count, 16 * threads), 16384);
  for_each_piece(pieces_of(count, size), threads, [&](std::int64_t piece) {
    std::int64_t known = __atomic_load_n(&best, __ATOMIC_RELAXED);
    if (known < piece * size) return;
    const std::int64_t end = std::min(count, (piece + 1) * size);
    const std::int64_t found = find(piece * size, end);
    while (found < std::min(known, end) &&
           !__atomic_compare_exchange_n(&best, &known, found, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  });
}

template <std::uint32_t Flags, class Finder, class First, class First2, class Function>
struct search_kernel {
  First first;
  First2 first2;
  Function function;

  template <class By = Finder>
  std::int64_t find(std::int64_t begin, std::int64_t end) {
    return begin + By::find(advanced(first, begin), advanced(first2, begin), end - begin, function);
  }

  void step(std::int64_t i, void* answer, void*) {
    First in = advanced(first, i);
    First2 in2 = advanced(first2, i);
    *static_cast<bool*>(answer) = static_cast<bool>(call_on(function, in, in2));
  }

  void run_in_order(std::int64_t count, void* total) { *static_cast<std::int64_t*>(total) = find(0, count); }

  void run_on_threads(std::int64_t count, void* total, int threads) {
    constexpr bool vectorises =
        std::is_same_v<Finder, one_by_one> && is_contiguous<First>() && std::is_arithmetic_v<value_t<First>>;
    using finder = std::conditional_t<vectorises, by_blocks_of_steps, Finder>;
    detail::find_on_threads(count, threads, *static_cast<std::int64_t*>(total),
                            [&](std::int64_t begin, std::int64_t end) { return find<finder>(begin, end); });
  }

  using value_type = bool;
  static constexpr lambdajit_skeleton skeleton = lambdajit_search;
  static constexpr std::uint32_t call_flags = Flags | lambdajit_call_predicate;
  static constexpr const char* not_embedded = nullptr;
  static constexpr bool changes_itself = !is_callable_on<const Function, First, First2>();
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<search_kernel, &search_kernel::step>}, {}};
};

// How many steps to try inline, so that an early match does not pay for entering the runtime.
template <class Context>
std::int64_t first_stretch(const lambdajit_kernel& kernel, std::int64_t count, std::int64_t known_cheap) {
  const bool has_large_frame =
      (kernel.flags & lambdajit_kernel_large_frame) != 0 && kernel.bitcode != nullptr;
  if (has_large_frame || is_watched()) return 0;
  const std::int64_t inline_below = __atomic_load_n(&kernel.state->inline_below, __ATOMIC_RELAXED);
  if (count < inline_below && !may_be_on_gpu(count)) return count;
  if (!runs_on_host(kernel)) return 0;
  const std::int64_t cheap = std::max(known_cheap, inline_below);
  if (cheap != 0) return std::min(cheap, count);
  // Steps of unknown cost may be slow, so the threads keep nearly all of them.
  return std::min<std::int64_t>(count / (Context::policy >= lambdajit_par ? 128 : 16), 256);
}

// The first i for which `function(first[i], first2[i])`, or `count`. `first2` may be `none`.
// `known_cheap` steps take no longer than a visit to the runtime, though the plugin cannot tell.
template <std::uint32_t Flags = 0, class Finder = one_by_one, class Context, class First, class First2,
          class Function>
[[gnu::always_inline]] inline std::int64_t find_first(Context context, std::int64_t count, First first,
                                                      First2 first2, Function function,
                                                      std::int64_t known_cheap = 0) {
  using kernel_type = search_kernel<Flags, Finder, First, First2, Function>;
  const lambdajit_kernel* descriptor = descriptor_of<Context, kernel_type>();
  std::int64_t tried = 0, end = first_stretch<Context>(*descriptor, count, known_cheap);
  for (bool is_all = end == count && count != 0;; is_all = true, end = count) {
    tried += run_user_code<Context>(
        [&] { return Finder::find(advanced(first, tried), advanced(first2, tried), end - tried, function); });
    if (is_all || tried < end) return tried;
    // The runtime judges by the calls that it sees, which are the rest.
    if (!is_small(*descriptor, count - tried)) break;
  }

  kernel_type kernel{advanced(first, tried), advanced(first2, tried), std::move(function)};
  std::int64_t found = count - tried;
  enter_runtime(context, descriptor, kernel, found, found, &found);
  return tried + found;
}

}  // namespace lambdajit::detail
