// Which calls with no policy are the program's own.
#pragma once

#include "../detail/context.hpp"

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
