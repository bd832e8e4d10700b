// For adapters that hand a call to the standard library's own sequential algorithm.
#pragma once

#include <functional>
#include <type_traits>

#include "callables.hpp"
#include "iterators.hpp"
#include "launch.hpp"

namespace lambdajit::detail {

// The caller vouches that elements are independent, and leaves their order open.
template <class Context>
inline constexpr bool is_vouched = Context::policy >= lambdajit_par;

// For an algorithm whose parallel form calls the user's code in another order or another number of times.
template <class Context, class Op, class... Its>
inline constexpr bool may_reorder = can_split<Its...> && (is_vouched<Context> || is_built_in<Op, Its...>);

template <class Context, class... Its>
constexpr const char* why_not_reorder() {
  if (!can_split<Its...>) return why_not_split<Its...>();
  return Context::policy == lambdajit_no_policy
             ? "in parallel this algorithm would take other steps than the standard library's; if that does "
               "not matter, pass `par`"
             : "the policy keeps the call on the calling thread";
}

template <class Context, class It, class Code>
[[gnu::always_inline]] inline auto in_order(Context context, const char* why, const It& first, const It& last,
                                            Code code) {
  return detail::run_in_order(context, why, [&] { return length(first, last); }, code);
}

template <class Context, class Code>
[[gnu::always_inline]] inline auto in_order(Context context, const char* why, std::int64_t count, Code code) {
  return detail::run_in_order(context, why, [&] { return count; }, code);
}

// For the first of an algorithm's two loops. libstdc++ gives that a copy and libc++ does not, which shows if
// the predicate changes itself.
template <class Context, class Predicate>
auto for_first_loop(Predicate& predicate) {
#ifdef _LIBCPP_VERSION
  constexpr bool is_copied = is_vouched<Context> || std::is_empty_v<Predicate>;
#else
  constexpr bool is_copied = true;
#endif
  return std::conditional_t<is_copied, Predicate, std::reference_wrapper<Predicate>>(predicate);
}

}  // namespace lambdajit::detail
