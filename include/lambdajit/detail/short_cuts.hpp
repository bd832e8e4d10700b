// When an adapter may read and move elements itself, to spare a kernel all or part of its work.
#pragma once

#include <cstdint>
#include <type_traits>

#include "contiguous.hpp"
#include "launch.hpp"
#include "trivial.hpp"

namespace lambdajit::detail {

// A setting wants to see every call whole, or a deferred call has yet to write the elements.
inline bool is_watched() { return __atomic_load_n(&lambdajit_watchers, __ATOMIC_RELAXED) != 0; }

// The runtime has seen the kernel, and no pointer can lead into the memory of a GPU.
inline bool runs_on_host(const lambdajit_kernel& kernel) {
  return __atomic_load_n(&kernel.state->runtime, __ATOMIC_RELAXED) != nullptr &&
         __atomic_load_n(&kernel.state->inline_below, __ATOMIC_RELAXED) != 1 &&
         !lambdajit_may_meet_gpu_memory();
}

// Whether a call with a built-in operator may work on these ranges by itself.
template <class... Its>
bool may_use_library() {
  return !is_watched() && is_unwatched() &&
         ((is_in_host_memory<Its> && ...) || !lambdajit_may_meet_gpu_memory());
}

// Even a first call may, if the types show that `Function` and `It` reach only the host's memory.
template <class Context, class Kernel, class It, class Function>
bool may_take_short_cut() {
  if (is_watched()) return false;
  if (is_in_host_memory<It> && std::is_empty_v<Function> && is_unwatched()) return true;
  return runs_on_host(*descriptor_of<Context, Kernel>());
}

// Whether `launch` would run so many steps inline. A call that is made of several then need not be.
template <class Context, class Kernel>
bool would_run_inline(std::int64_t steps) {
  return is_small(*descriptor_of<Context, Kernel>(), steps);
}

}  // namespace lambdajit::detail
