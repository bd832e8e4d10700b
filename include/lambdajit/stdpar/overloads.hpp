// How `--stdpar` takes over a standard algorithm: with an overload in `std` that has the library's own
// signature, so that neither is more specialised, and Clang's `enable_if` attribute, which breaks the tie.
// A last, defaulted parameter brings the caller's line.
//
// A signature names its types A to E, in order of appearance. The adapter need not be defined until the
// overload is instantiated.
#pragma once

#include <type_traits>

#include "../detail/context.hpp"

namespace lambdajit::detail {

template <class Adapter, class Dependent>
struct defined_later {
  using type = Adapter;
};

// A temporary initialises the library's parameter in place, so it need not be movable.
template <class... Parameters>
inline constexpr bool can_pass_on = (std::is_move_constructible_v<Parameters> && ...);

template <class Policy>
inline constexpr bool is_parallel_policy = policy_of<std::decay_t<Policy>> >= lambdajit_par;

}  // namespace lambdajit::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define LAMBDAJIT_TRAIT(name) typename iterator_traits<A>::name
#define LAMBDAJIT_UNWRAP(...) __VA_ARGS__
#define LAMBDAJIT_TYPES class A, class B = void, class C = void, class D = void, class E = void
// Comes first, and takes no argument. So a call or an address with explicit template arguments is the
// library's.
#define LAMBDAJIT_DEDUCED_ONLY int&... lambdajit_none
#define LAMBDAJIT_TYPE(T, name) T
#define LAMBDAJIT_CAN_PASS_ON(...) \
  ::lambdajit::detail::can_pass_on<LAMBDAJIT_EACH(LAMBDAJIT_TYPE, __VA_ARGS__)>

// Gives `each(type, name)` for two to six types.
#define LAMBDAJIT_EACH_2(each, T, U) each(T, lambdajit_2), each(U, lambdajit_1)
#define LAMBDAJIT_EACH_3(each, T, ...) each(T, lambdajit_3), LAMBDAJIT_EACH_2(each, __VA_ARGS__)
#define LAMBDAJIT_EACH_4(each, T, ...) each(T, lambdajit_4), LAMBDAJIT_EACH_3(each, __VA_ARGS__)
#define LAMBDAJIT_EACH_5(each, T, ...) each(T, lambdajit_5), LAMBDAJIT_EACH_4(each, __VA_ARGS__)
#define LAMBDAJIT_EACH_6(each, T, ...) each(T, lambdajit_6), LAMBDAJIT_EACH_5(each, __VA_ARGS__)
#define LAMBDAJIT_BY_COUNT(a, b, c, d, e, f, count, ...) LAMBDAJIT_EACH_##count
#define LAMBDAJIT_EACH(each, ...) LAMBDAJIT_BY_COUNT(__VA_ARGS__, 6, 5, 4, 3, 2, 1, 0)(each, __VA_ARGS__)
#define LAMBDAJIT_PARAMETER(T, name) T name
#define LAMBDAJIT_ARGUMENT(T, name) static_cast<decltype(name)&&>(name)

#define LAMBDAJIT_PARAMETERS(...)                   \
  LAMBDAJIT_EACH(LAMBDAJIT_PARAMETER, __VA_ARGS__), \
      ::lambdajit::detail::site lambdajit_site = ::lambdajit::detail::site::here()

#define LAMBDAJIT_RUN(adapter, policy, ...)                                       \
  ::lambdajit::detail::defined_later<::lambdajit::detail::adapter, A>::type::run( \
      ::lambdajit::detail::context<policy>{lambdajit_site}, LAMBDAJIT_EACH(LAMBDAJIT_ARGUMENT, __VA_ARGS__))

#define LAMBDAJIT_TAKE_WITH_POLICY(name, Result, ...)                                                   \
  namespace lambdajit::detail {                                                                         \
  struct name##_adapter;                                                                                \
  }                                                                                                     \
  namespace std {                                                                                       \
  template <LAMBDAJIT_DEDUCED_ONLY, class Policy, LAMBDAJIT_TYPES>                                      \
  __attribute__((enable_if(LAMBDAJIT_CAN_PASS_ON(__VA_ARGS__), "")))                                    \
  enable_if_t<::lambdajit::detail::is_parallel_policy<Policy>, LAMBDAJIT_UNWRAP Result>                 \
  name(Policy&&, LAMBDAJIT_PARAMETERS(__VA_ARGS__)) {                                                   \
    return LAMBDAJIT_RUN(name##_adapter, ::lambdajit::detail::policy_of<decay_t<Policy>>, __VA_ARGS__); \
  }                                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)
