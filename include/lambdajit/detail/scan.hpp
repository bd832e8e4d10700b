// The scan skeleton. Each block is scanned by itself into a buffer, then the sum of the blocks before it is
// folded in from the left. So no identity is assumed, `op` need not commute, and it works in place.
#pragma once

#include <algorithm>
#include <functional>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "buffer.hpp"
#include "pieces.hpp"
#include "reduce.hpp"

namespace lambdajit::detail {

template <std::uint32_t Flags, class T, class First, class Result, class Op, class Function>
struct scan_kernel {
  First first;
  Result result;
  Op op;
  Function function;

  using value_type = T;
  static constexpr bool exclusive = (Flags & lambdajit_call_exclusive) != 0;

  // An operator's overloads may also tell a constant or a temporary from a variable.
  using given = std::invoke_result_t<Function&, reference_t<First>>;
  static decltype(auto) as_element(T& sum) {
    return static_cast<
        std::conditional_t<is_bitwise<T> && std::is_same_v<std::decay_t<given>, T>, given&&, T&>>(sum);
  }

  void step(std::int64_t i, void* value, void*) { ::new (value) T(function(*advanced(first, i))); }
  void combine(std::int64_t, void* total, void* part) {
    *static_cast<T*>(total) = op(*static_cast<T*>(total), as_element(*static_cast<T*>(part)));
  }
  void store(std::int64_t i, void* value, void*) { *advanced(result, i) = *static_cast<T*>(value); }

  void run_in_order(std::int64_t count, void* init) {
    if (count == 0) return;
    First in = first;
    Result out = result;
    T total = init != nullptr ? std::move(*static_cast<T*>(init)) : T(function(*in));
    if (init == nullptr) {
      *out = total;
      ++in, (void)++out;
    }
    for (const First last = advanced(first, count); in != last; ++in, (void)++out) {
      if constexpr (exclusive && !is_bitwise<T>) {  // Under a policy, so `op` leaves its arguments alone.
        T next(op(total, function(*in)));
        *out = std::exchange(total, std::move(next));
      } else if constexpr (exclusive) {
        T before = total;
        total = op(total, function(*in));
        *out = std::move(before);
      } else {
        total = op(total, function(*in));
        *out = total;
      }
    }
  }

  struct alignas(64) workspace {
    std::optional<T> before;
  };

  // Constructs the sums of the block.
  void gather(T* __restrict sums, std::int64_t begin, std::int64_t end) {
    First in = advanced(first, begin);
    ::new (static_cast<void*>(sums)) T(function(*in));
    for (std::int64_t k = 1; k < end - begin; ++k)
      ::new (static_cast<void*>(sums + k)) T(op(sums[k - 1], function(*++in)));
  }

  // Destroys them.
  void scatter(T* __restrict sums, std::optional<T>& given_before, std::int64_t begin, std::int64_t end) {
    Result out = advanced(result, begin);
    const std::int64_t count = end - begin - (exclusive ? 1 : 0);
    if (given_before) {
      T before = std::move(*given_before);
      if constexpr (exclusive) {
        *out = before;
        ++out;
      }
      for (std::int64_t k = 0; k < count; ++k, (void)++out) *out = T(op(before, as_element(sums[k])));
    } else {
      for (std::int64_t k = 0; k < count; ++k, (void)++out) *out = std::move(sums[k]);
    }
    std::destroy_n(sums, end - begin);
  }

  void run_on_threads(std::int64_t count, void* init, int threads) {
    const std::int64_t block = std::min<std::int64_t>(count, lambdajit_scan_block);
    const buffer<T> sums(threads * block);
    std::vector<workspace> workspaces(threads);
    std::optional<T> total;
    if (init != nullptr) total.emplace(std::move(*static_cast<T*>(init)));
    chain_blocks(count, lambdajit_scan_block, threads,
                 [&](lambdajit_phase phase, int thread, std::int64_t begin, std::int64_t end) {
                   workspace& own = workspaces[thread];
                   T* const kept = sums.begin() + thread * block;
                   if (phase == lambdajit_gather) return gather(kept, begin, end);
                   if (phase == lambdajit_scatter) return scatter(kept, own.before, begin, end);
                   T& last = kept[end - begin - 1];
                   own.before = total;
                   total.emplace(own.before ? T(op(*own.before, as_element(last))) : last);
                 });
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_scan;
  static constexpr std::uint32_t call_flags = Flags;
  static constexpr const char* not_embedded =
      is_bitwise<T> ? nullptr : "the result type of this scan cannot be copied as bytes";
  static constexpr bool changes_itself =
      !is_callable_on<const Function, First, none>() || !std::is_invocable_v<const Op&, T&, T&>;
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<scan_kernel, &scan_kernel::step>},
      {"combine", embedded_element<scan_kernel, &scan_kernel::combine>},
      {"store", embedded_element<scan_kernel, &scan_kernel::store>},
      {}};
};

template <class Op>
using single_call_operator = decltype(&Op::operator());
template <class Op>
inline constexpr bool is_transparent_arithmetic =
    std::is_same_v<Op, std::plus<>> || std::is_same_v<Op, std::multiplies<>> ||
    std::is_same_v<Op, std::bit_and<>> || std::is_same_v<Op, std::bit_or<>> ||
    std::is_same_v<Op, std::bit_xor<>>;

// Whether `scan` can take these. In order, the operator meets a total and an element; in parallel, two
// totals. With no policy that must be the same function, and converting an element to T must change nothing.
template <class Context, class T, class First, class Result, class Op, class Function>
constexpr bool can_scan() {
  using element = std::decay_t<std::invoke_result_t<Function&, reference_t<First>>>;
  constexpr bool converts = std::is_arithmetic_v<T> ? std::is_integral_v<T> && std::is_integral_v<element>
                                                    : std::is_convertible_v<element, T>;
  constexpr bool is_one_function = std::is_same_v<T, element> || is_transparent_arithmetic<Op> ||
                                   !std::is_class_v<Op> || is_valid<void, single_call_operator, Op>;
  constexpr bool starts = Context::unordered ? starts_alone<T, element>() || converts
                                             : starts_alone<T, element>() && is_one_function;
  // Last, as asking a generic lambda compiles it for those types.
  if constexpr (starts && can_jump<First> && can_split<Result> && std::is_copy_constructible_v<T> &&
                std::is_copy_assignable_v<T>) {
    return std::is_invocable_v<Op&, T&, T&>;
  }
  return false;
}

// `Flags` are those of the call. `init` is moved from; only an inclusive scan may have none.
template <std::uint32_t Flags, class T, class Context, class First, class Result, class Op, class Function>
void scan(Context context, std::int64_t count, First first, Result result, T* init, Op op,
          Function function) {
  scan_kernel<Flags, T, First, Result, Op, Function> kernel{first, result, std::move(op),
                                                            std::move(function)};
  launch(context, kernel, count, count, init);
}

}  // namespace lambdajit::detail
