// The reduce skeleton: a generalised sum that assumes no identity element.
#pragma once

#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include "iterators.hpp"
#include "launch.hpp"

namespace lambdajit::detail {

// Whether a piece of the range can start from its first element alone, with nothing lost in conversion.
template <class T, class Element>
constexpr bool starts_alone() {
  if constexpr (std::is_arithmetic_v<T> && std::is_arithmetic_v<Element>) {
    return std::is_same_v<std::common_type_t<T, Element>, T>;
  } else {
    return std::is_same_v<T, Element>;
  }
}

template <std::uint32_t Flags, class T, class First, class First2, class Op, class Function>
struct reduce_kernel {
  First first;
  First2 first2;
  Op op;
  Function function;

  using value_type = T;
  using element_type = std::decay_t<decltype(call_on(function, first, first2))>;
  // Otherwise a piece starts from `op` on two elements, and so a step is a pair.
  static constexpr int group = starts_alone<T, element_type>() ? 1 : 2;

  void fold(T& total, std::int64_t begin, std::int64_t count) {
    First in = advanced(first, begin);
    First2 in2 = advanced(first2, begin);
    for (std::int64_t k = 0; k < count; ++k, (void)++in, (void)++in2) {
      total = apply_op(total, call_on(function, in, in2));
    }
  }

  // Moves the total in, unless `op` takes it by reference.
  template <class Other>
  decltype(auto) apply_op(T& total, Other&& other) {
    if constexpr (std::is_invocable_v<Op&, T, Other>) {
      return op(std::move(total), std::forward<Other>(other));
    } else {
      return op(total, other);
    }
  }

  void start(std::int64_t i, void* total, void*) {
    First in = advanced(first, i * group);
    First2 in2 = advanced(first2, i * group);
    if constexpr (group == 1) {
      ::new (total) T(call_on(function, in, in2));
    } else {
      First next = advanced(in, 1);
      First2 next2 = advanced(in2, 1);
      ::new (total) T(op(call_on(function, in, in2), call_on(function, next, next2)));
    }
  }
  void step(std::int64_t i, void* total, void*) { fold(*static_cast<T*>(total), i * group, group); }
  void combine(std::int64_t, void* total, void* part) {
    *static_cast<T*>(total) = apply_op(*static_cast<T*>(total), std::move(*static_cast<T*>(part)));
  }

  void run(std::int64_t begin, std::int64_t end, void* total, bool fresh) {
    if (fresh) start(begin++, total, nullptr);
    T local = std::move(*static_cast<T*>(total));  // Where no store of an element can reach it.
    fold(local, begin * group, (end - begin) * group);
    *static_cast<T*>(total) = std::move(local);
  }

  static void merge(void* arguments, void* total, void* part) noexcept {
    static_cast<reduce_kernel*>(arguments)->combine(0, total, part);
    static_cast<T*>(part)->~T();
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_reduce;
  static constexpr std::uint32_t call_flags =
      Flags | (is_bitwise<T> ? 0 : std::uint32_t{lambdajit_call_owning});
  static constexpr const char* not_embedded = nullptr;
  static constexpr bool changes_itself =
      !is_callable_on<const Function, First, First2>() || !std::is_invocable_v<const Op&, T&, T&>;
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<reduce_kernel, &reduce_kernel::step>},
      {"start", embedded_element<reduce_kernel, &reduce_kernel::start>},
      {"combine", embedded_element<reduce_kernel, &reduce_kernel::combine>},
      {}};
};

template <std::uint32_t Flags, class Context, class First, class First2, class T, class Op, class Function>
T generalised_sum(Context context, First first, First last, First2 first2, T init, Op op, Function function) {
  using kernel_type = reduce_kernel<Flags, T, First, First2, Op, Function>;
  kernel_type kernel{first, first2, std::move(op), std::move(function)};
  const std::int64_t count = length(first, last);
  const std::int64_t rest = count % kernel_type::group;
  launch(context, kernel, count, count / kernel_type::group, std::addressof(init));
  if (rest != 0) run_user_code<Context>([&] { kernel.fold(init, count - rest, rest); });
  return init;
}

}  // namespace lambdajit::detail
