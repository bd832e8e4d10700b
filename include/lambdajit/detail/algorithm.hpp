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

#include "../abi.hpp"

namespace lambdajit::detail {

template <class T>
inline constexpr lambdajit_policy policy_of = lambdajit_no_policy;

#if defined(__GLIBCXX__) || defined(__cpp_lib_execution)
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

// Only `here` makes one, so a site is never mistaken for an argument of an algorithm.
class site {
 public:
  static constexpr site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
  const char* file;
  int line;

 private:
  constexpr site(const char* in_file, int at_line) : file(in_file), line(at_line) {}
};

// What every adapter gets as its first argument.
template <lambdajit_policy Policy>
struct context {
  static constexpr lambdajit_policy policy = Policy;
  // The caller allows any order, which makes a sum a generalised sum.
  static constexpr bool unordered = Policy >= lambdajit_unseq;
  site where;
  void* part_of = nullptr;
};

// Runs user code: under a policy, an escaping exception ends the program.
template <class Context, class Code>
decltype(auto) run_user_code(Code&& code) noexcept(Context::policy != lambdajit_no_policy) {
  return code();
}

// A defaulted parameter cannot follow a pack, hence one overload for each number of arguments.
template <class Adapter>
struct algorithm {
  template <class A, class B>
  auto operator()(A&& a, B&& b, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b));
  }
  template <class A, class B, class C>
  auto operator()(A&& a, B&& b, C&& c, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c));
  }
  template <class A, class B, class C, class D>
  auto operator()(A&& a, B&& b, C&& c, D&& d, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d));
  }
  template <class A, class B, class C, class D, class E>
  auto operator()(A&& a, B&& b, C&& c, D&& d, E&& e, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
                std::forward<E>(e));
  }
  template <class A, class B, class C, class D, class E, class F>
  auto operator()(A&& a, B&& b, C&& c, D&& d, E&& e, F&& f, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
                std::forward<E>(e), std::forward<F>(f));
  }
  template <class A, class B, class C, class D, class E, class F, class G>
  auto operator()(A&& a, B&& b, C&& c, D&& d, E&& e, F&& f, G&& g, site where = site::here()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
                std::forward<E>(e), std::forward<F>(f), std::forward<G>(g));
  }

 private:
  template <class First, class... Rest>
  static auto call(site where, First&& first, Rest&&... rest) {
    constexpr lambdajit_policy policy = policy_of<std::decay_t<First>>;
    if constexpr (policy == lambdajit_no_policy) {
      return Adapter::run(context<policy>{where}, std::forward<First>(first), std::forward<Rest>(rest)...);
    } else {
      return Adapter::run(context<policy>{where}, std::forward<Rest>(rest)...);
    }
  }
};

}  // namespace lambdajit::detail
