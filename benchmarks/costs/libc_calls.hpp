// Counts allocations and lock calls on every thread and in every library, by standing in for libc's
// functions.
#pragma once

#include <functional>

struct LibcCalls {
  long allocations;
  long locks;
};

LibcCalls count_libc_calls(const std::function<void()>& code);
