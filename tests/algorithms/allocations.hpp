// Watches, and can refuse, the large allocations of one thread. Linking this replaces `malloc` and `free`.
#pragma once

#include <cstddef>
#include <functional>

namespace lambdajit::test {

// Smaller requests are bookkeeping.
inline constexpr std::size_t large_allocation = 16 << 10;

// The most bytes that `code` held at once.
std::size_t peak_memory_of(const std::function<void()>& code);

// Grants the first `granted` large allocations and no more. Gives whether `code` threw `std::bad_alloc`.
bool runs_out_of_memory(int granted, const std::function<void()>& code);

}  // namespace lambdajit::test
