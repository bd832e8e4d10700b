// A fold whose result must be that of the program's own standard library, as a map that updates `total`.
//
// Each step is the library's own algorithm on `Group` elements. libstdc++ pairs up the elements of a
// `reduce` four at a time, so with groups of four any cut between steps leaves the result's bits alone.
// The runtime runs steps in parallel only if it finds that they update `total` in an order-free way.
#pragma once

#include <cstdint>
#include <utility>

#include "iterators.hpp"
#include "launch.hpp"

namespace lambdajit::detail {

// `Fold::run(first, last, first2, total, op, function)` calls the standard algorithm.
template <class Fold, class First, class First2, class T, class Op, class Function>
struct fold_kernel {
  First first;
  First2 first2;
  T total;
  Op op;
  Function function;

  void fold(std::int64_t begin, std::int64_t count) {
    const First from = advanced(first, begin);
    total = Fold::run(from, advanced(from, count), advanced(first2, begin), std::move(total), op, function);
  }
  void step(std::int64_t i, void*, void*) { fold(i * Fold::group, Fold::group); }
  void run(std::int64_t begin, std::int64_t end, void*, bool) {
    fold(begin * Fold::group, (end - begin) * Fold::group);
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_map;
  static constexpr std::uint32_t call_flags = Fold::call_flags;
  static constexpr const char* not_embedded = nullptr;
  static constexpr bool changes_itself = true;
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<fold_kernel, &fold_kernel::step>}, {}};
};

template <class Fold, class Context, class First, class First2, class T, class Op, class Function>
T fold(Context context, First first, First last, First2 first2, T init, Op op, Function function) {
  if constexpr (can_jump<First> && can_jump<First2> && is_bitwise<T>) {
    const std::int64_t count = length(first, last);
    const std::int64_t rest = count % Fold::group;
    fold_kernel<Fold, First, First2, T, Op, Function> kernel{first, first2, std::move(init), std::move(op),
                                                             std::move(function)};
    launch(context, kernel, count, count / Fold::group);
    if (rest != 0) run_user_code<Context>([&] { kernel.fold(count - rest, rest); });
    return std::move(kernel.total);
  } else {
    const char* why = is_bitwise<T> ? why_not_split<First, First2>()
                                    : "the order of this fold may matter to its type; if it does not, use "
                                      "`reduce` with `par`";
    return run_in_order(
        context, why, [&] { return length(first, last); },
        [&] { return Fold::run(first, last, first2, std::move(init), op, function); });
  }
}

}  // namespace lambdajit::detail
