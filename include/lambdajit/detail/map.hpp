// The map skeleton: step i calls a function on element i of up to two ranges, and may store the result.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "contiguous.hpp"
#include "iterators.hpp"
#include "launch.hpp"

namespace lambdajit::detail {

// A specialisation has `run(function, first, first2, result, count)`, if the library has a faster way with a
// whole piece than a loop: `memmove`, `memset`, or a deque's segments.
template <class Function, class First, class First2, class Result, class = void>
struct library_piece {
  static constexpr bool exists = false;
};

template <class First, class Result>
struct library_piece<identity, First, none, Result, std::enable_if_t<copies_as_bytes<First, Result>()>> {
  static constexpr bool exists = true;
  static void run(identity, First first, none, Result result, std::int64_t count) {
    std::copy(first, advanced(first, count), result);
  }
};

template <class First, class First2, class Result, class Function, std::uint32_t Flags = 0>
struct map_kernel {
  First first;
  First2 first2;
  Result result;
  Function function;

  void apply(First& in, First2& in2, [[maybe_unused]] Result& out) {
    if constexpr (is_none<Result>) {
      static_cast<void>(call_directly(function, in, in2));
    } else if constexpr (std::is_same_v<Function, identity>) {
      *out = *in;
    } else {
      *out = call_on(function, in, in2);
    }
  }

  void step(std::int64_t i, void*, void*) {
    First in = advanced(first, i);
    First2 in2 = advanced(first2, i);
    Result out = advanced(result, i);
    apply(in, in2, out);
  }

  void run(std::int64_t begin, std::int64_t end, void*, bool) {
    First in = advanced(first, begin);
    First2 in2 = advanced(first2, begin);
    Result out = advanced(result, begin);
    using piece = library_piece<Function, First, First2, Result>;
    if constexpr (piece::exists) {
      piece::run(function, in, in2, out, end - begin);
    } else {
      for (std::int64_t i = begin; i < end; ++i, (void)++in, (void)++in2, (void)++out) apply(in, in2, out);
    }
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_map;
  static constexpr std::uint32_t call_flags = Flags;
  static constexpr const char* not_embedded = nullptr;
  static constexpr bool changes_itself = !is_callable_on<const Function, First, First2>();
  static constexpr lambdajit_element elements[] = {{"step", embedded_element<map_kernel, &map_kernel::step>},
                                                   {}};
};

// Gives the function back, as `for_each` must.
template <std::uint32_t Flags = 0, class Context, class First, class First2, class Result, class Function>
Function map(Context context, std::int64_t count, First first, First2 first2, Result result,
             Function function) {
  map_kernel<First, First2, Result, Function, Flags> kernel{first, first2, result, std::move(function)};
  launch(context, kernel, count, count);
  return std::move(kernel.function);
}

}  // namespace lambdajit::detail
