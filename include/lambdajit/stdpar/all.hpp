// `--stdpar=all` also takes over the user's calls that have no policy.
#pragma once

#if defined(__clang__) && defined(__cplusplus) && __cplusplus >= 201703L
#pragma GCC system_header
#pragma lambdajit_macros hide
#include <lambdajit/algorithms.hpp>

#include "overloads.hpp"

// The plugin makes this true in a kernel, where the library's plain loop can be analysed and a call of the
// runtime cannot.
extern "C" inline bool lambdajit_in_kernel() noexcept { return false; }

namespace lambdajit::detail {

constexpr bool path_has(const char* path, const char* part) {
  for (; *path != 0; ++path) {
    if (__builtin_strncmp(path, part, __builtin_strlen(part)) == 0) return true;
  }
  return false;
}

// Libraries call the algorithms too, on their own small arrays; and so do the overloads below.
constexpr bool is_users(site where) {
  for (const char* library : {"/usr/include/", "include/c++/", "include/lambdajit/", "lambdajit/stdpar/"}) {
    if (path_has(where.file, library)) return false;
  }
  return true;
}

}  // namespace lambdajit::detail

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

#undef LAMBDAJIT_TAKE
#undef LAMBDAJIT_CONSTEXPR
#pragma lambdajit_macros restore
#endif
