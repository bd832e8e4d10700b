// accumulate, reduce and transform_reduce.
#pragma once

#include <functional>
#include <numeric>
#include <utility>

#include "../detail/fold.hpp"
#include "../detail/reduce.hpp"

namespace lambdajit {
namespace detail {

struct standard_accumulate {
  static constexpr int group = 1;
  static constexpr std::uint32_t call_flags = 0;
  template <class It, class T, class Op>
  static T run(It first, It last, none, T total, Op& op, none) {
    return std::accumulate(first, last, std::move(total), std::ref(op));
  }
};

struct standard_reduce {
  static constexpr int group = 4;
  static constexpr std::uint32_t call_flags = 0;
  template <class It, class It2, class T, class Op, class Function>
  static T run(It first, It last, [[maybe_unused]] It2 first2, T total, Op& op,
               [[maybe_unused]] Function& function) {
    if constexpr (std::is_same_v<Function, identity>) {
      return std::reduce(first, last, std::move(total), std::ref(op));
    } else if constexpr (is_none<It2>) {
      return std::transform_reduce(first, last, std::move(total), std::ref(op), std::ref(function));
    } else {
      return std::transform_reduce(first, last, first2, std::move(total), std::ref(op), std::ref(function));
    }
  }
};

struct accumulate_adapter {
  template <class It, class T, class Op = std::plus<>>
  static T run(context<lambdajit_no_policy> context, It first, It last, T init, Op op = {}) {
    return fold<standard_accumulate>(context, first, last, none{}, std::move(init), std::move(op), none{});
  }
};

struct transform_reduce_adapter {
  template <class Context, class It, class It2, class T>
  static T run(Context context, It first, It last, It2 first2, T init) {
    return run(context, first, last, first2, std::move(init), std::plus<>{}, std::multiplies<>{});
  }

  template <class Context, class It, class T, class Op, class Function>
  static T run(Context context, It first, It last, T init, Op op, Function function) {
    return run(context, first, last, none{}, std::move(init), std::move(op), std::move(function));
  }

  template <class Context, class It, class It2, class T, class Op, class Function>
  static T run(Context context, It first, It last, It2 first2, T init, Op op, Function function) {
    if constexpr (Context::unordered && can_jump<It> && can_jump<It2>) {
      return generalised_sum<0>(context, first, last, first2, std::move(init), std::move(op),
                                std::move(function));
    } else {
      return fold<standard_reduce>(context, first, last, first2, std::move(init), std::move(op),
                                   std::move(function));
    }
  }
};

struct reduce_adapter {
  template <class Context, class It, class T = typename std::iterator_traits<It>::value_type,
            class Op = std::plus<>>
  static T run(Context context, It first, It last, T init = {}, Op op = {}) {
    return transform_reduce_adapter::run(context, first, last, std::move(init), std::move(op), identity{});
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::accumulate_adapter> accumulate{};
inline constexpr detail::algorithm<detail::reduce_adapter> reduce{};
inline constexpr detail::algorithm<detail::transform_reduce_adapter> transform_reduce{};

}  // namespace lambdajit
