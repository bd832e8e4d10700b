// The scans and partial_sum.
#pragma once

#include <functional>
#include <numeric>
#include <utility>

#include "../detail/in_order.hpp"
#include "../detail/scan.hpp"

namespace lambdajit {
namespace detail {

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
