// The scans and partial_sum.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "../detail/in_order.hpp"
#include "../detail/scan.hpp"
#include "../detail/search.hpp"

namespace lambdajit {
namespace detail {

// A sum of doubles that starts from a literal `0` is an `int`, and is cut to one after each addition.
template <class Context, class T, class In, class Out, class Op, class Function>
constexpr bool sums_doubles_as_int() {
  if constexpr (Context::unordered && is_contiguous<In>() && can_split<Out>) {
    return std::is_same_v<T, int> && std::is_same_v<value_t<In>, double> && std::is_same_v<Op, std::plus<>> &&
           std::is_same_v<Function, identity>;
  }
  return false;
}

// Otherwise, cutting an element before it is added to an `int` that is not negative gives the same sum.
struct may_carry_or_borrow {
  bool operator()(double value) const {
    constexpr double largest = 0x1p30, largest_fraction = 1 - 0x1p-20;
    const double bounded = std::min(largest, std::max(0.0, value));
    const bool nears_next = bounded - static_cast<int>(bounded) > largest_fraction;
    return bounded != value || nears_next;
  }
};

struct cut_to_int {
  int operator()(double value) const { return static_cast<int>(value); }
};

// `standard(first)` runs the library's own algorithm. It is generic, so it is compiled only where it is used.
template <std::uint32_t Flags, class T, class Context, class In, class Out, class Op, class Function,
          class Standard>
Out scan_or(Context context, In first, In last, Out result, T* init, Op& op, Function& function,
            Standard standard) {
  // With no policy, the copies and moves of a sum would show.
  constexpr bool copies_freely = is_bitwise<T> || Context::policy != lambdajit_no_policy;
  if constexpr (copies_freely && can_scan<Context, T, In, Out, Op, Function>()) {
    const std::int64_t count = length(first, last);
    scan<Flags, T>(context, count, first, result, init, std::move(op), std::move(function));
    return advanced(result, count);
  } else if constexpr (sums_doubles_as_int<Context, T, In, Out, Op, Function>()) {
    const std::int64_t count = length(first, last);
    finish_deferred_calls();
    run_in_parts(Context{context.where, context.part_of}, count, [&](Context part) {
      if (*init >= 0 && find_first(part, count, first, none{}, may_carry_or_borrow{}) == count)
        return scan<Flags, T>(part, count, first, result, init, op, cut_to_int{});
      in_order(part, "this scan cuts each sum to an int; start it from 0.0", count, [&] { standard(first); });
    });
    return advanced(result, count);
  } else {
    const char* why = !can_split<In, Out> || !copies_freely
                          ? why_not_reorder<Context, In, Out>()
                          : "a part of this scan cannot start from an element; give the initial value the "
                            "elements' type, and make it copyable";
    return in_order(context, why, first, last, [&] { return standard(first); });
  }
}

struct inclusive_scan_adapter {
  static constexpr bool may_wait = true;

  template <class Context, class In, class Out, class Op = std::plus<>>
  static Out run(Context context, In first, In last, Out result, Op op = {}) {
    identity same;
    return scan_or<0, value_t<In>>(context, first, last, result, nullptr, op, same,
                                   [&](auto from) { return std::inclusive_scan(from, last, result, op); });
  }

  template <class Context, class In, class Out, class Op, class T>
  static Out run(Context context, In first, In last, Out result, Op op, T init) {
    identity same;
    return scan_or<0, T>(context, first, last, result, std::addressof(init), op, same, [&](auto from) {
      return std::inclusive_scan(from, last, result, op, std::move(init));
    });
  }
};

struct exclusive_scan_adapter {
  static constexpr bool may_wait = true;

  template <class Context, class In, class Out, class T, class Op = std::plus<>>
  static Out run(Context context, In first, In last, Out result, T init, Op op = {}) {
    identity same;
    return scan_or<lambdajit_call_exclusive, T>(
        context, first, last, result, std::addressof(init), op, same,
        [&](auto from) { return std::exclusive_scan(from, last, result, std::move(init), op); });
  }
};

struct transform_inclusive_scan_adapter {
  static constexpr bool may_wait = true;

  template <class Context, class In, class Out, class Op, class Function>
  static Out run(Context context, In first, In last, Out result, Op op, Function function) {
    using sum_type = std::decay_t<std::invoke_result_t<Function&, reference_t<In>>>;
    return scan_or<0, sum_type>(context, first, last, result, nullptr, op, function, [&](auto from) {
      return std::transform_inclusive_scan(from, last, result, op, function);
    });
  }

  template <class Context, class In, class Out, class Op, class Function, class T>
  static Out run(Context context, In first, In last, Out result, Op op, Function function, T init) {
    return scan_or<0, T>(context, first, last, result, std::addressof(init), op, function, [&](auto from) {
      return std::transform_inclusive_scan(from, last, result, op, function, std::move(init));
    });
  }
};

struct transform_exclusive_scan_adapter {
  static constexpr bool may_wait = true;

  template <class Context, class In, class Out, class T, class Op, class Function>
  static Out run(Context context, In first, In last, Out result, T init, Op op, Function function) {
    return scan_or<lambdajit_call_exclusive, T>(
        context, first, last, result, std::addressof(init), op, function, [&](auto from) {
          return std::transform_exclusive_scan(from, last, result, std::move(init), op, function);
        });
  }
};

struct partial_sum_adapter {
  static constexpr bool may_wait = true;

  template <class In, class Out, class Op = std::plus<>>
  static Out run(context<lambdajit_no_policy> context, In first, In last, Out result, Op op = {}) {
    identity same;
    return scan_or<0, value_t<In>>(context, first, last, result, nullptr, op, same,
                                   [&](auto from) { return std::partial_sum(from, last, result, op); });
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::inclusive_scan_adapter, detail::whole> inclusive_scan{};
inline constexpr detail::algorithm<detail::exclusive_scan_adapter, detail::whole> exclusive_scan{};
inline constexpr detail::algorithm<detail::transform_inclusive_scan_adapter, detail::whole>
    transform_inclusive_scan{};
inline constexpr detail::algorithm<detail::transform_exclusive_scan_adapter, detail::whole>
    transform_exclusive_scan{};
inline constexpr detail::algorithm<detail::partial_sum_adapter, detail::whole> partial_sum{};

}  // namespace lambdajit
