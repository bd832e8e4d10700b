// accumulate, inner_product, reduce and transform_reduce.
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

struct standard_inner_product {
  static constexpr int group = 1;
  static constexpr std::uint32_t call_flags = 0;
  template <class It, class It2, class T, class Op, class Function>
  static T run(It first, It last, It2 first2, T total, Op& op, Function& function) {
    return std::inner_product(first, last, first2, std::move(total), std::ref(op), std::ref(function));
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
  static constexpr bool may_wait = true;
  template <class It, class T, class Op = std::plus<>>
  static T run(context<lambdajit_no_policy> context, It first, It last, T init, Op op = {}) {
    return fold<standard_accumulate>(context, first, last, none{}, std::move(init), std::move(op), none{});
  }
};

struct inner_product_adapter {
  static constexpr bool may_wait = true;
  template <class It, class It2, class T, class Op = std::plus<>, class Function = std::multiplies<>>
  static T run(context<lambdajit_no_policy> context, It first, It last, It2 first2, T init, Op op = {},
               Function function = {}) {
    return fold<standard_inner_product>(context, first, last, first2, std::move(init), std::move(op),
                                        std::move(function));
  }
};

struct transform_reduce_adapter {
  static constexpr bool may_wait = true;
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
  static constexpr bool may_wait = true;
  template <class Context, class It, class T = typename std::iterator_traits<It>::value_type,
            class Op = std::plus<>>
  static T run(Context context, It first, It last, T init = {}, Op op = {}) {
    return transform_reduce_adapter::run(context, first, last, std::move(init), std::move(op), identity{});
  }
};

// The initial value may itself be a range, so only the number of arguments tells one range from two.
struct transform_reduce_range_form {
  template <class Adapter, class... Arguments>
  static auto run(Adapter adapter, Arguments&&... arguments) {
    using form = std::conditional_t<sizeof...(Arguments) == 4, whole, side_by_side<as_given>>;
    return form::run(adapter, std::forward<Arguments>(arguments)...);
  }
};

}  // namespace detail

inline constexpr detail::algorithm<detail::inner_product_adapter, detail::side_by_side<detail::as_given>>
    inner_product{};
inline constexpr detail::algorithm<detail::accumulate_adapter, detail::whole> accumulate{};
inline constexpr detail::algorithm<detail::reduce_adapter, detail::whole> reduce{};
inline constexpr detail::algorithm<detail::transform_reduce_adapter, detail::transform_reduce_range_form>
    transform_reduce{};

}  // namespace lambdajit
