// `--stdpar=all` also takes over the user's calls that have no policy.
#pragma once

#if defined(__clang__) && defined(__cplusplus) && __cplusplus >= 201703L
#pragma GCC system_header
#pragma lambdajit_macros hide
#include <lambdajit/algorithms.hpp>

#include "overloads.hpp"
#include "ranges.hpp"
#include "users_calls.hpp"

#ifdef LAMBDAJIT_CAN_RENAME
template <class Dependent>
struct lambdajit::detail::takes_all_calls {};
#endif

#if __cplusplus >= 202002L
#define LAMBDAJIT_CONSTEXPR constexpr
#else
#define LAMBDAJIT_CONSTEXPR
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define LAMBDAJIT_TAKE(name, Result, ...)                                                                    \
  namespace std {                                                                                            \
  template <LAMBDAJIT_DEDUCED_ONLY, LAMBDAJIT_TYPES>                                                         \
  LAMBDAJIT_CONSTEXPR LAMBDAJIT_UNWRAP Result name(LAMBDAJIT_PARAMETERS(__VA_ARGS__)) __attribute__((        \
      enable_if(::lambdajit::detail::is_users(lambdajit_site) && LAMBDAJIT_CAN_PASS_ON(__VA_ARGS__), ""))) { \
    if (__builtin_is_constant_evaluated() || lambdajit_in_kernel()) {                                        \
      return std::name(LAMBDAJIT_EACH(LAMBDAJIT_ARGUMENT, __VA_ARGS__));                                     \
    }                                                                                                        \
    return LAMBDAJIT_RUN(name##_adapter, lambdajit_no_policy, __VA_ARGS__);                                  \
  }                                                                                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

#include "algorithm.def"
#include "memory.def"
#include "numeric.def"
LAMBDAJIT_TAKE(for_each, (B), A, A, B)
LAMBDAJIT_TAKE(iota, (void), A, A, B)
LAMBDAJIT_TAKE(accumulate, (B), A, A, B)
LAMBDAJIT_TAKE(accumulate, (B), A, A, B, C)
LAMBDAJIT_TAKE(inner_product, (C), A, A, B, C)
LAMBDAJIT_TAKE(inner_product, (C), A, A, B, C, D, E)
LAMBDAJIT_TAKE(partial_sum, (B), A, A, B)
LAMBDAJIT_TAKE(partial_sum, (B), A, A, B, C)

#ifdef __cpp_lib_erase_if
namespace std {
template <LAMBDAJIT_DEDUCED_ONLY, class T, class Allocator, class Test>
constexpr typename vector<T, Allocator>::size_type erase_if(
    vector<T, Allocator>& values, Test test,
    ::lambdajit::detail::site where = ::lambdajit::detail::site::here())
    __attribute__((enable_if(::lambdajit::detail::is_users(where) && is_trivially_copyable_v<Test>, ""))) {
  // The library has one predicate for both of its loops.
  if constexpr (is_invocable_v<const Test&, T&> && !is_same_v<T, bool>) {
    if (!__builtin_is_constant_evaluated() && !lambdajit_in_kernel()) {
      const auto kept = ::lambdajit::detail::remove_if_adapter::run(
          ::lambdajit::detail::context<lambdajit_no_policy>{where}, values.begin(), values.end(), test);
      const auto erased = static_cast<typename vector<T, Allocator>::size_type>(values.end() - kept);
      values.erase(kept, values.end());
      return erased;
    }
  }
  return std::erase_if(values, test);
}
}  // namespace std
#endif

#undef LAMBDAJIT_TAKE
#undef LAMBDAJIT_CONSTEXPR
#pragma lambdajit_macros restore
#endif
