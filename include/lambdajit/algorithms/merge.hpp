// merge, includes and the set operations.
#pragma once

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include "../detail/in_order.hpp"
#include "../detail/set_output.hpp"
#include "../detail/sorted_pair.hpp"
#include "../detail/trivial.hpp"

namespace lambdajit {
namespace detail {

// Moving an element away would spoil another piece's search for its cut.
template <class Context, class It, class It2, class Out>
inline constexpr bool can_cut =
    is_vouched<Context> && can_split<It, It2, Out> && !std::is_rvalue_reference_v<reference_t<It>> &&
    !std::is_rvalue_reference_v<reference_t<It2>>;

template <class Context, class... Its>
constexpr const char* why_not_cut() {
  return is_vouched<Context> && can_split<Its...>
             ? "the elements are moved, so threads could not search among them"
             : why_not_reorder<Context, Its...>();
}

struct includes_adapter {
  template <class Context, class It, class It2, class Less = std::less<>>
  static bool run(Context context, It first, It last, It2 first2, It2 last2, Less less = {}) {
    const auto in_library = [&](auto... ends) { return std::includes(ends..., std::ref(less)); };
    if constexpr (is_vouched<Context> && can_split<It, It2>) {
      sorted_pair both(first, last, first2, last2, less);
      bool holds = true;
      run_in_pieces(
          context, both.size(), [&] { holds = in_library(first, last, first2, last2); },
          [&](int threads) {
            both.template cut_up<Context, true>(threads);
            for_each_piece(both.pieces(threads), threads, [&](std::int64_t piece) {
              if (!__atomic_load_n(&holds, __ATOMIC_RELAXED)) return;
              if (!both.on_piece(piece, in_library)) __atomic_store_n(&holds, false, __ATOMIC_RELAXED);
            });
          });
      return holds;
    } else {
      return in_order(context, why_not_reorder<Context, It, It2>(), first, last,
                      [&] { return in_library(first, last, first2, last2); });
    }
  }
};

// With no policy, only numbers that really are in order can be cut, and nobody can tell that they were.
template <class Context, class It, class It2, class Out, class Less>
constexpr bool can_check_order() {
  if constexpr (Context::policy == lambdajit_no_policy && can_interleave<It, It2, Out>())
    return is_built_in<Less, It, It2>;
  return false;
}

// Null if there is nothing against it.
template <class T>
const char* why_not_cut_numbers(const T* a, std::int64_t count, const T* b, std::int64_t count2,
                                const T* out) {
  constexpr std::int64_t fewest = 1024;
  if (std::min(count, count2) < std::max(fewest, std::max(count, count2) / 8))
    return "one of its ranges is too short to gain by being cut";
  const auto meets_output = [&](const T* values, std::int64_t length) {
    const auto low = reinterpret_cast<std::uintptr_t>(out), start = reinterpret_cast<std::uintptr_t>(values);
    return start < low + std::uint64_t(count + count2) * sizeof(T) &&
           low < start + std::uint64_t(length) * sizeof(T);
  };
  if (meets_output(a, count) || meets_output(b, count2)) return may_overlap;
  return detail::ascends(a, count) && detail::ascends(b, count2) ? nullptr : "a range is not in order";
}

template <class Operation>
struct set_operation {
  static constexpr bool keeps_all = false, keeps_first = false, keeps_second = false, keeps_common = false;

  template <class Context, class It, class It2, class Out, class Less = std::less<>>
  static Out run(Context context, It first, It last, It2 first2, It2 last2, Out result, Less less = {}) {
    const auto in_library = [&] {
      return Operation::in_library(first, last, first2, last2, result, std::ref(less));
    };
    constexpr bool checks = can_check_order<Context, It, It2, Out, Less>();
    if constexpr (checks) {
      const char* why = why_not_cut_numbers(pointer_of(first), length(first, last), pointer_of(first2),
                                            length(first2, last2), pointer_of(result));
      if (why != nullptr) return in_order(context, why, first, last, in_library);
    }
    if constexpr (checks || can_cut<Context, It, It2, Out>) {
      sorted_pair both(first, last, first2, last2, less);
      const auto on_threads = [&](int threads) {
#if __cpp_exceptions
        try {
          result = advanced(result, write<Context>(both, threads, result, less));
        } catch (const std::bad_alloc&) {
          if (!checks) throw;
          result = in_library();
        }
#else
        result = advanced(result, write<Context>(both, threads, result, less));
#endif
      };
      // Numbers gain from being cut even on one thread.
      const auto alone = [&] {
        if constexpr (checks) return on_threads(1);
        result = in_library();
      };
      run_in_pieces<checks ? std::uint32_t{lambdajit_call_checked} : 0>(context, both.size(), alone,
                                                                        on_threads);
      return result;
    } else {
      return in_order(context, why_not_cut<Context, It, It2, Out>(), first, last, in_library);
    }
  }

 private:
  // Gives the length of the output. Has all its memory before it writes.
  template <class Context, class It, class It2, class Less, class Out>
  static std::int64_t write(sorted_pair<It, It2, Less>& both, int threads, Out result, Less& less) {
    both.template cut_up<Context, !Operation::keeps_all>(threads);
    if constexpr (can_interleave<It, It2, Out>()) {
      if constexpr (!Operation::keeps_all) {
        return detail::interleave_then_write<Operation>(both, threads, pointer_of(result));
      } else {
        for_each_piece(both.pieces(threads) / interleaved_pieces, threads, [&](std::int64_t group) {
          const std::int64_t piece = group * interleaved_pieces;
          both.template interleave_from<Operation>(
              piece, [&](int k) { return pointer_of(result) + both.merged_before(piece + k); },
              [](int, std::int64_t) {});
        });
        return both.size();
      }
    } else {
      return write_by_library(both, threads, result, less);
    }
  }

  template <class It, class It2, class Less, class Out>
  static std::int64_t write_by_library(const sorted_pair<It, It2, Less>& both, int threads, Out result,
                                       Less& less) {
    const auto run_piece = [&](std::int64_t piece, auto out) {
      return both.on_piece(piece,
                           [&](auto... ends) { return Operation::in_library(ends..., out, std::ref(less)); });
    };
    using element = std::remove_reference_t<reference_t<It>>;
    constexpr bool by_value =
        copies_as_bytes<It, Out>() && copies_as_bytes<It2, Out>() && sizeof(element) <= 32;
    if constexpr (Operation::keeps_all) {
      for_each_piece(both.pieces(threads), threads, [&](std::int64_t piece) {
        run_piece(piece, advanced(result, both.merged_before(piece)));
      });
      return both.size();
    } else if constexpr (by_value || (is_contiguous<It>() && is_contiguous<It2>() &&
                                      std::is_same_v<element&, reference_t<It2>>)) {
      return detail::list_then_write<by_value, element>(both, threads, run_piece, result);
    } else {
      return detail::count_then_write(both.pieces(threads), threads, run_piece, result);
    }
  }
};

struct merge_adapter : set_operation<merge_adapter> {
  static constexpr bool keeps_all = true, keeps_second = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::merge(arguments...);
  }
};

struct set_union_adapter : set_operation<set_union_adapter> {
  static constexpr bool keeps_first = true, keeps_second = true, keeps_common = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_union(arguments...);
  }
};

struct set_intersection_adapter : set_operation<set_intersection_adapter> {
  static constexpr bool keeps_common = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_intersection(arguments...);
  }
};

struct set_difference_adapter : set_operation<set_difference_adapter> {
  static constexpr bool keeps_first = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_difference(arguments...);
  }
};

struct set_symmetric_difference_adapter : set_operation<set_symmetric_difference_adapter> {
  static constexpr bool keeps_first = true, keeps_second = true;
  template <class... Arguments>
  static auto in_library(Arguments... arguments) {
    return std::set_symmetric_difference(arguments...);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::merge_adapter, detail::orders_two_into> merge{};
inline constexpr detail::algorithm<detail::includes_adapter, detail::orders_two> includes{};
inline constexpr detail::algorithm<detail::set_union_adapter, detail::orders_two_into> set_union{};
inline constexpr detail::algorithm<detail::set_intersection_adapter, detail::orders_two_into>
    set_intersection{};
inline constexpr detail::algorithm<detail::set_difference_adapter, detail::orders_two_into> set_difference{};
inline constexpr detail::algorithm<detail::set_symmetric_difference_adapter, detail::orders_two_into>
    set_symmetric_difference{};

}  // namespace lambdajit
