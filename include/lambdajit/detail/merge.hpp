// The merge skeleton, which also serves the set operations.
#pragma once

#include <functional>
#include <utility>

#include "callables.hpp"
#include "contiguous.hpp"
#include "set_output.hpp"
#include "sorted_pair.hpp"

namespace lambdajit::detail {

// Whether the comparator can be given copies, and the output their bytes.
template <class It, class It2, class Out, class Less>
constexpr bool merges_plain_values() {
  if constexpr (can_split<It, It2, Out>) {
    using T = value_t<It>;
    if constexpr (is_plain<T> && std::is_same_v<const std::remove_reference_t<reference_t<It>>&, const T&> &&
                  std::is_same_v<const std::remove_reference_t<reference_t<It2>>&, const T&> &&
                  std::is_lvalue_reference_v<reference_t<It>> &&
                  std::is_lvalue_reference_v<reference_t<It2>> && std::is_same_v<reference_t<Out>, T&>) {
      using given = std::common_type_t<std::remove_reference_t<reference_t<It>>*,
                                       std::remove_reference_t<reference_t<It2>>*>;
      return std::is_invocable_v<Less&, decltype(*given()), decltype(*given())>;
    }
  }
  return false;
}

// With no policy, built and JIT code take the steps of this library, even on ranges that are not in order.
template <class Context, class It, class It2, class Out, class Less>
constexpr bool can_follow_library() {
#ifdef __GLIBCXX__
  if constexpr (Context::policy == lambdajit_no_policy) return merges_plain_values<It, It2, Out, Less>();
#endif
  return false;
}

template <class Operation, class Context, class First, class First2, class Result, class Function>
struct merge_kernel {
  std::int64_t count, count2;
  First first;
  First2 first2;
  Result result;
  Function function;

  using value_type =
      std::conditional_t<merges_plain_values<First, First2, Result, Function>(), value_t<First>, char>;

  void step(std::int64_t, void* answer, void* pair) {
    using given = std::common_type_t<decltype(std::addressof(*first)), decltype(std::addressof(*first2))>;
    *static_cast<bool*>(answer) =
        static_cast<bool>(function(static_cast<given>(pair)[0], static_cast<given>(pair)[1]));
  }
  void load(std::int64_t i, void* value, void*) {
    __builtin_memcpy(value, element(first, i, count), sizeof(value_type));
  }
  void load2(std::int64_t i, void* value, void*) {
    __builtin_memcpy(value, element(first2, i, count2), sizeof(value_type));
  }
  void store(std::int64_t k, void* value, void*) {
    const std::int64_t most = Operation::keeps_first ? count : count < count2 ? count : count2;
    __builtin_memcpy(Operation::keeps_second ? static_cast<void*>(std::addressof(*advanced(result, k)))
                                             : element(result, k, most),
                     value, sizeof(value_type));
  }

  // The proof takes a range's extent from the assumption.
  template <class It>
  static auto* element(It start, std::int64_t i, [[maybe_unused]] std::int64_t length) {
#ifdef __clang__
    __builtin_assume(i < length);
#endif
    using bytes =
        std::conditional_t<std::is_const_v<std::remove_reference_t<reference_t<It>>>, const void, void>;
    return static_cast<bytes*>(std::addressof(*advanced(start, i)));
  }

  void run_in_order(std::int64_t, void* total) {
    *static_cast<std::int64_t*>(total) =
        length(result, Operation::in_library(first, advanced(first, count), first2, advanced(first2, count2),
                                             result, as_argument(function)));
  }

  void run_on_threads([[maybe_unused]] std::int64_t steps, void* total, [[maybe_unused]] int threads) {
    if constexpr (Context::policy == lambdajit_no_policy) {
      run_in_order(steps, total);
    } else {
      sorted_pair both(first, advanced(first, count), first2, advanced(first2, count2), function);
      *static_cast<std::int64_t*>(total) = write(both, threads);
    }
  }

  // Gives the length of the output. Has all its memory before it writes. Built code has no branches, so the
  // race needs the library's, which win on data that can be predicted.
  std::int64_t write(sorted_pair<First, First2, Function>& both, int threads) {
    both.template cut_up<Context, !Operation::keeps_all>(threads);
    const auto run_piece = [&](std::int64_t piece, auto out) {
      return both.on_piece(
          piece, [&](auto... ends) { return Operation::in_library(ends..., out, as_argument(function)); });
    };
    using held = std::remove_reference_t<reference_t<First>>;
    constexpr bool by_value =
        copies_as_bytes<First, Result>() && copies_as_bytes<First2, Result>() && sizeof(held) <= 32;
    if constexpr (Operation::keeps_all) {
      for_each_piece(both.pieces(threads), threads, [&](std::int64_t piece) {
        run_piece(piece, advanced(result, both.merged_before(piece)));
      });
      return both.size();
    } else if constexpr (by_value || (is_contiguous<First>() && is_contiguous<First2>() &&
                                      std::is_same_v<held&, reference_t<First2>>)) {
      return detail::list_then_write<by_value, held>(both, threads, run_piece, result);
    } else {
      return detail::count_then_write(both.pieces(threads), threads, run_piece, result);
    }
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_merge;
  static constexpr std::uint32_t call_flags =
      lambdajit_call_predicate |
      (Operation::keeps_all
           ? 0U
           : (Operation::keeps_first ? std::uint32_t{lambdajit_call_keeps_first} : 0U) |
                 (Operation::keeps_second ? std::uint32_t{lambdajit_call_keeps_second} : 0U) |
                 (Operation::keeps_common ? std::uint32_t{lambdajit_call_keeps_common} : 0U));
  static constexpr const char* not_embedded = merges_plain_values<First, First2, Result, Function>()
                                                  ? nullptr
                                                  : "the elements cannot be copied as bytes";
  static constexpr bool changes_itself = !is_callable_on<const Function, First2, First>();
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<merge_kernel, &merge_kernel::step>},
      {"load", embedded_element<merge_kernel, &merge_kernel::load>},
      {"load2", embedded_element<merge_kernel, &merge_kernel::load2>},
      {"store", embedded_element<merge_kernel, &merge_kernel::store>},
      {}};
};

// Gives the length of the output.
template <class Operation, class Context, class First, class First2, class Result, class Function>
std::int64_t merge_ranges(Context context, First first, std::int64_t count, First2 first2,
                          std::int64_t count2, Result result, Function function) {
  merge_kernel<Operation, Context, First, First2, Result, Function> kernel{
      count, count2, first, first2, result, std::move(function)};
  std::int64_t kept = 0;
  launch(context, kernel, count + count2, count + count2, &kept);
  return kept;
}

}  // namespace lambdajit::detail
