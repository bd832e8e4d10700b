#pragma once

namespace lambdajit {

// Short enough for a std::string to hold without allocating.
inline constexpr const char* out_of_memory = "out of memory";

// What a failed allocation leads to. The runtime and the compiler each define their own.
[[noreturn]] void fail_allocation();

}  // namespace lambdajit
