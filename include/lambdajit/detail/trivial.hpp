// Copies, fills and comparisons of trivial types are `memmove` and its kin to the standard library. Programs
// count on that: they call them from signal handlers and from `operator new`, and on ranges that overlap.
#pragma once

#include "../abi.hpp"
#include "iterators.hpp"

namespace lambdajit::detail {

template <class It>
inline constexpr bool has_trivial_elements =
    std::is_reference_v<reference_t<It>> &&
    std::is_trivially_copyable_v<std::remove_reference_t<reference_t<It>>>;

template <class Context, class... Its>
inline constexpr bool is_trivial_call =
    Context::policy == lambdajit_no_policy && (has_trivial_elements<Its> && ...);

// Whether such a call goes straight to the library, because no setting and no region needs to see it.
inline bool is_unwatched() {
  return __atomic_load_n(&lambdajit_trivial_watchers, __ATOMIC_RELAXED) == 0 ||
         !lambdajit_watches_trivial_calls();
}

struct extent {
  std::uintptr_t low = 0, high = ~std::uintptr_t{0};
};

// Of elements that follow each other, forwards or backwards. Any others may lie anywhere.
template <class It>
extent extent_of(It first, std::int64_t count) {
  It last = advanced(first, count - 1);
  auto&& front = *first;
  auto&& back = *last;
  const auto a = reinterpret_cast<std::uintptr_t>(std::addressof(front));
  const auto b = reinterpret_cast<std::uintptr_t>(std::addressof(back));
  const extent found{a < b ? a : b, (a < b ? b : a) + sizeof front};
  return found.high - found.low == std::uint64_t(count) * sizeof front ? found : extent{};
}

// Whether the output starts within the input. What happens then is each library's own affair.
template <class Context, class In, class Out>
bool writes_over_input([[maybe_unused]] In first, [[maybe_unused]] std::int64_t count,
                       [[maybe_unused]] Out result) {
  if constexpr (is_trivial_call<Context, In, Out>) {
    if (count == 0) return false;
    const extent input = extent_of(first, count), output = extent_of(result, 1);
    return output.low < input.high && input.low < output.high;
  }
  return false;
}

inline constexpr const char* may_overlap = "its output may overlap its input";

}  // namespace lambdajit::detail
