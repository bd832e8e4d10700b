// What every adapter is told about its call. `--stdpar` reads this inside standard headers, so it includes
// next to nothing.
#pragma once

#include "../abi.hpp"

namespace lambdajit::detail {

template <class T>
inline constexpr lambdajit_policy policy_of = lambdajit_no_policy;

// Only `here` makes one, so a site is never mistaken for an argument of an algorithm.
class site {
 public:
  static constexpr site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
  const char* file;
  int line;

 private:
  constexpr site(const char* in_file, int at_line) : file(in_file), line(at_line) {}
};

// What every adapter gets as its first argument.
template <lambdajit_policy Policy>
struct context {
  static constexpr lambdajit_policy policy = Policy;
  // The caller allows any order, which makes a sum a generalised sum.
  static constexpr bool unordered = Policy >= lambdajit_unseq;
  site where;
  void* part_of = nullptr;
  bool may_wait = false;  // A region may defer the call.
};

}  // namespace lambdajit::detail
