#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "abi.hpp"

namespace lambdajit {

// A setting that is not understood or cannot be met. Thrown before any element is touched.
class LAMBDAJIT_API error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

// The tag keeps the two definitions apart when a program mixes objects with and without exceptions.
#ifdef __cpp_exceptions
[[noreturn, gnu::cold]] inline void fail(const char* message) { throw error(message); }
#else
[[noreturn, gnu::cold, gnu::abi_tag("aborts")]] inline void fail(const char* message) {
  std::fprintf(stderr, "lambdajit: %s\n", message);
  std::abort();
}
#endif

inline void fail_on(const char* message) {
  if (message != nullptr) fail(message);
}

}  // namespace detail
}  // namespace lambdajit
