// Turns an adapter into a function object: splits off the execution policy and notes the caller's line.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

// libstdc++'s <execution> pulls in oneTBB's headers, which are slow to compile and clash with Qt.
#ifdef __GLIBCXX__
#include <pstl/execution_defs.h>
#else
#include <execution>
#endif

#include "../error.hpp"
#include "context.hpp"
#include "critical.hpp"
#include "whole_ranges.hpp"

namespace lambdajit::detail {

#if defined(__GLIBCXX__) || (defined(_LIBCPP_HAS_EXPERIMENTAL_PSTL) && _LIBCPP_HAS_EXPERIMENTAL_PSTL)
#ifdef __GLIBCXX__
namespace policies = __pstl::execution;
#else
namespace policies = std::execution;
#endif
template <>
inline constexpr lambdajit_policy policy_of<policies::sequenced_policy> = lambdajit_seq;
template <>
inline constexpr lambdajit_policy policy_of<policies::parallel_policy> = lambdajit_par;
template <>
inline constexpr lambdajit_policy policy_of<policies::parallel_unsequenced_policy> = lambdajit_par_unseq;
#if defined(__GLIBCXX__) || __cplusplus >= 202002L
template <>
inline constexpr lambdajit_policy policy_of<policies::unsequenced_policy> = lambdajit_unseq;
#endif
#endif

// An adapter has `may_wait` if it hands its arguments to one skeleton and touches no element itself.
template <class Adapter, class = void>
inline constexpr bool may_wait = false;
template <class Adapter>
inline constexpr bool may_wait<Adapter, std::enable_if_t<Adapter::may_wait>> = true;

// Comes before any other adapter, which may read what a deferred call has yet to write.
inline void finish_deferred_calls() {
  if (__atomic_load_n(&lambdajit_watchers, __ATOMIC_RELAXED) != 0) fail_on(lambdajit_fence_all());
}

// Runs user code: under a policy, an escaping exception ends the program.
template <class Context, class Code>
decltype(auto) run_user_code(Code&& code) noexcept(Context::policy != lambdajit_no_policy) {
  return code();
}

// A defaulted parameter cannot follow a pack, hence one overload for each number of arguments.
// `RangeForm` says how a call on whole ranges becomes one on iterators.
template <class Adapter, class RangeForm = iterators_only>
struct algorithm {
  template <class A>
  auto operator()(A&& a, site where = site::here()) const {
    return call(where, std::forward<A>(a));
  }
  template <class A, class B = defaulted>
  auto operator()(A&& a, B&& b, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b));
  }
  template <class A, class B = defaulted, class C = defaulted>
  auto operator()(A&& a, B&& b, C&& c, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c));
  }
  template <class A, class B = defaulted, class C = defaulted, class D = defaulted>
  auto operator()(A&& a, B&& b, C&& c, D&& d, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d));
  }
  template <class A, class B = defaulted, class C = defaulted, class D = defaulted, class E = defaulted>
  auto operator()(A&& a, B&& b, C&& c, D&& d, E&& e, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
                std::forward<E>(e));
  }
  template <class A, class B = defaulted, class C = defaulted, class D = defaulted, class E = defaulted,
            class F = defaulted>
  auto operator()(A&& a, B&& b, C&& c, D&& d, E&& e, F&& f, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
                std::forward<E>(e), std::forward<F>(f));
  }
  template <class A, class B = defaulted, class C = defaulted, class D = defaulted, class E = defaulted,
            class F = defaulted, class G>
  auto operator()(A&& a, B&& b, C&& c, D&& d, E&& e, F&& f, G&& g, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
                std::forward<E>(e), std::forward<F>(f), std::forward<G>(g));
  }
  template <class A, class B, class C, class D, class E, class F, class G, class H>
  auto operator()(A&& a, B&& b, C&& c, D&& d, E&& e, F&& f, G&& g, H&& h, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
                std::forward<E>(e), std::forward<F>(f), std::forward<G>(g), std::forward<H>(h));
  }

  template <class First, class... Rest>
  static auto call(site where, First&& first, Rest&&... rest) {
    constexpr lambdajit_policy policy = policy_of<std::decay_t<First>>;
    const context<policy> given{where, nullptr, may_wait<Adapter>};
    if constexpr (!may_wait<Adapter>) finish_deferred_calls();
    if constexpr (policy == lambdajit_no_policy) {
      return run(given, std::forward<First>(first), std::forward<Rest>(rest)...);
    } else {
      return run(given, std::forward<Rest>(rest)...);
    }
  }

 private:
  template <class Context, class First, class... Rest>
  static auto run(Context context, First&& first, Rest&&... rest) {
    if constexpr (is_range<First> && !std::is_same_v<RangeForm, iterators_only>) {
      const auto adapter = [&](auto&&... arguments) {
        return on_iterators(context, std::forward<decltype(arguments)>(arguments)...);
      };
      return RangeForm::run(adapter, std::forward<First>(first), std::forward<Rest>(rest)...);
    } else {
      return on_iterators(context, std::forward<First>(first), std::forward<Rest>(rest)...);
    }
  }

  template <class Context, class... Arguments>
  static auto on_iterators(Context context, Arguments&&... arguments) {
    if constexpr ((may_lead_to_copy<std::decay_t<Arguments>> || ...))
      detail::vote_behind_pointers(arguments...);
    if constexpr ((is_critical_iterator<std::decay_t<Arguments>> || ...)) {
      using parts = critical_parts<sizeof...(Arguments)>;
      const parts open(arguments...);
      const auto code = [&] {
        return Adapter::run(context, parts::unwrap(std::forward<Arguments>(arguments))...);
      };
      if constexpr (std::is_void_v<decltype(code())>) {
        code();
      } else {
        return open.wrap(code());
      }
    } else {
      return Adapter::run(context, std::forward<Arguments>(arguments)...);
    }
  }
};

}  // namespace lambdajit::detail
