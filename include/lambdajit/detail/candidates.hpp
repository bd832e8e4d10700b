// A search whose test of a step is itself a loop, which neither vectorises nor can be shared between threads.
// So a plain search finds a candidate, and another confirms it, until there have been too many false starts.
#pragma once

#include <cstdint>
#include <utility>

#include "../counting_iterator.hpp"
#include "search.hpp"

namespace lambdajit::detail {

// Gives the first of `count` steps that passes, or `count`.
//   is_candidate(over[step])  has no loop, and holds for every step that passes
//   confirm(step)             whether a candidate passes; it makes calls of its own
//   passes(step)              the whole test, for a kernel that can run anywhere
//   on_host(begin, end)       the first that passes, or `end`, by code that is faster there
// Without `candidates_pay`, the host needs only the last of these.
template <class Context, class Over, class Candidate, class Confirm, class Passes, class OnHost>
std::int64_t find_by_candidates(Context context, std::int64_t count, Over over, Candidate is_candidate,
                                Confirm confirm, Passes passes, OnHost on_host, bool candidates_pay) {
  using steps = counting_iterator<std::int64_t>;
  const auto is_on_host =
      may_take_short_cut<Context, search_kernel<0, one_by_one, Over, none, Candidate>, Over, Candidate>;
  const int most_false_starts = candidates_pay || !is_on_host() ? 4 : 0;
  std::int64_t begin = 0;
  for (int round = 0; round < most_false_starts; ++round, ++begin) {
    begin += find_first(context, count - begin, advanced(over, begin), none{}, is_candidate);
    if (begin == count || confirm(begin)) return begin;
  }
  const std::int64_t left = count - begin;
  if (!is_on_host()) return begin + find_first(context, left, steps(begin), none{}, std::move(passes));

  const auto find = [&](std::int64_t from, std::int64_t to) {
    return on_host(begin + from, begin + to) - begin;
  };
  std::int64_t found = left;
  if constexpr (Context::policy >= lambdajit_par) {
    run_in_pieces(
        context, left, [&] { found = find(0, left); },
        [&](int threads) { detail::find_on_threads(left, threads, found, find); });
  } else {
    found = run_user_code<Context>([&] { return find(0, left); });
  }
  return begin + found;
}

}  // namespace lambdajit::detail
