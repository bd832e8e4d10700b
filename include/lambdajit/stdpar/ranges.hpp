// `--stdpar` gives the algorithms of `std::ranges` C++26's forms with a policy, and `--stdpar=all` also takes
// over the program's calls with none. The plugin renames the library's objects, and ours take their names.
#pragma once
#pragma GCC system_header

#include <algorithm>
#include <lambdajit/algorithms.hpp>

#if defined(__GLIBCXX__) && defined(__cpp_lib_ranges) && __cpp_lib_parallel_algorithm < 202506L
#pragma lambdajit_ranges
#endif

#ifdef LAMBDAJIT_CAN_RENAME
#include <bits/ranges_uninitialized.h>  // <memory> would also declare the names of <time.h>.

#include "overloads.hpp"
#include "range_forms.hpp"
#include "range_outputs.hpp"
#include "users_calls.hpp"

namespace lambdajit::detail {

// `--stdpar=all` defines this, perhaps only after this header.
template <class Dependent>
struct takes_all_calls;
template <class Dependent>
inline constexpr bool is_taking_all = requires { sizeof(takes_all_calls<Dependent>); };

// What the library makes of a `{}`.
template <class Order>
struct order_or_identity : Order, std::identity {
  using Order::operator();
  using std::identity::operator();
  using is_transparent = void;
};

template <class Order, class Given>
using for_library = std::conditional_t<is_defaulted<Given>, order_or_identity<Order>, Given>;

template <class Given>
concept splittable = std::ranges::random_access_range<Given> && std::ranges::sized_range<Given>;
template <class Given>
concept range_or_not = !std::ranges::range<Given> || splittable<Given>;
template <class Given>
concept policy = policy_of<std::decay_t<Given>> != lambdajit_no_policy;

struct without_calls {
  void operator()(without_calls) const = delete;
};

// `Library` gives the types of the results. A `Base` other than `without_calls` serves the calls with no
// policy.
template <auto& Library, auto& Ours, class Form, class Output, class Order, class Base>
class ranges_algorithm : public Base {
  static constexpr bool takes_all = std::is_same_v<Base, without_calls>;
  template <class First, class... Rest>
  static constexpr bool is_valid_call = policy<First> || requires {
    requires takes_all;
    requires std::is_invocable_v<decltype(Library), for_library<Order, First>, for_library<Order, Rest>...>;
  };

 public:
  using Base::operator();
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists.
#define LAMBDAJIT_FORWARD(name) static_cast<decltype(name)&&>(name)
#define LAMBDAJIT_CALL(Parameters, Types, parameters, arguments)                            \
  template <LAMBDAJIT_UNWRAP Parameters>                                                    \
    requires is_valid_call<LAMBDAJIT_UNWRAP Types>                                          \
  constexpr auto operator()(LAMBDAJIT_UNWRAP parameters, site where = site::here()) const { \
    return call<false>(where, LAMBDAJIT_UNWRAP arguments);                                  \
  }                                                                                         \
  template <LAMBDAJIT_UNWRAP Parameters>                                                    \
    requires is_valid_call<LAMBDAJIT_UNWRAP Types>                                          \
  constexpr auto operator()(LAMBDAJIT_UNWRAP parameters, site where = site::here()) const   \
      __attribute__((enable_if(takes_all && is_users(where), ""))) {                        \
    return call<true>(where, LAMBDAJIT_UNWRAP arguments);                                   \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  LAMBDAJIT_CALL((class A), (A), (A && a), (LAMBDAJIT_FORWARD(a)))
  LAMBDAJIT_CALL((class A, class B = defaulted), (A, B), (A && a, B&& b),
                 (LAMBDAJIT_FORWARD(a), LAMBDAJIT_FORWARD(b)))
  LAMBDAJIT_CALL((class A, class B = defaulted, class C = defaulted), (A, B, C), (A && a, B&& b, C&& c),
                 (LAMBDAJIT_FORWARD(a), LAMBDAJIT_FORWARD(b), LAMBDAJIT_FORWARD(c)))
  LAMBDAJIT_CALL((class A, class B = defaulted, class C = defaulted, class D = defaulted), (A, B, C, D),
                 (A && a, B&& b, C&& c, D&& d),
                 (LAMBDAJIT_FORWARD(a), LAMBDAJIT_FORWARD(b), LAMBDAJIT_FORWARD(c), LAMBDAJIT_FORWARD(d)))
  LAMBDAJIT_CALL((class A, class B = defaulted, class C = defaulted, class D = defaulted,
                  class E = defaulted),
                 (A, B, C, D, E), (A && a, B&& b, C&& c, D&& d, E&& e),
                 (LAMBDAJIT_FORWARD(a), LAMBDAJIT_FORWARD(b), LAMBDAJIT_FORWARD(c), LAMBDAJIT_FORWARD(d),
                  LAMBDAJIT_FORWARD(e)))
  LAMBDAJIT_CALL((class A, class B = defaulted, class C = defaulted, class D = defaulted, class E = defaulted,
                  class F = defaulted),
                 (A, B, C, D, E, F), (A && a, B&& b, C&& c, D&& d, E&& e, F&& f),
                 (LAMBDAJIT_FORWARD(a), LAMBDAJIT_FORWARD(b), LAMBDAJIT_FORWARD(c), LAMBDAJIT_FORWARD(d),
                  LAMBDAJIT_FORWARD(e), LAMBDAJIT_FORWARD(f)))
  LAMBDAJIT_CALL((class A, class B = defaulted, class C = defaulted, class D = defaulted, class E = defaulted,
                  class F = defaulted, class G = defaulted),
                 (A, B, C, D, E, F, G), (A && a, B&& b, C&& c, D&& d, E&& e, F&& f, G&& g),
                 (LAMBDAJIT_FORWARD(a), LAMBDAJIT_FORWARD(b), LAMBDAJIT_FORWARD(c), LAMBDAJIT_FORWARD(d),
                  LAMBDAJIT_FORWARD(e), LAMBDAJIT_FORWARD(f), LAMBDAJIT_FORWARD(g)))
  LAMBDAJIT_CALL((class A, class B = defaulted, class C = defaulted, class D = defaulted, class E = defaulted,
                  class F = defaulted, class G = defaulted, class H = defaulted),
                 (A, B, C, D, E, F, G, H), (A && a, B&& b, C&& c, D&& d, E&& e, F&& f, G&& g, H&& h),
                 (LAMBDAJIT_FORWARD(a), LAMBDAJIT_FORWARD(b), LAMBDAJIT_FORWARD(c), LAMBDAJIT_FORWARD(d),
                  LAMBDAJIT_FORWARD(e), LAMBDAJIT_FORWARD(f), LAMBDAJIT_FORWARD(g), LAMBDAJIT_FORWARD(h)))
  // A merge on iterators, with projections.
  template <policy A, class B, class C, class D, class E, class F, class G, class H = defaulted,
            class I = defaulted, class J = defaulted>
  auto operator()(A&& a, B b, C c, D d, E e, F f, G g, H h, I i, J j = {}, site where = site::here()) const {
    return call<false>(where, a, b, c, d, e, f, g, std::move(h), std::move(i), std::move(j));
  }
#undef LAMBDAJIT_CALL
#undef LAMBDAJIT_FORWARD

 private:
  template <class Given>
  static constexpr decltype(auto) pass(Given&& given) {
    if constexpr (is_defaulted<Given>) {
      return order_or_identity<Order>();
    } else {
      return std::forward<Given>(given);
    }
  }

  template <bool IsUsers, class First, class... Rest>
  static constexpr auto call(site where, First&& first, Rest&&... rest) {
    if constexpr (policy<First>) {
      return with_ranges(
          [&](auto&&... ranges) {
            return Output::run(
                [&](auto&&... arguments) {
                  return with_policy(where, first, std::forward<decltype(arguments)>(arguments)...);
                },
                std::forward<decltype(ranges)>(ranges)...);
          },
          std::forward<Rest>(rest)...);
    } else {
      using result = decltype(Library(std::forward<First>(first), pass(std::forward<Rest>(rest))...));
      if constexpr (IsUsers && is_taking_all<First> && splittable<First> &&
                    !std::is_array_v<std::remove_reference_t<First>> && (range_or_not<Rest> && ...)) {
        if (!__builtin_is_constant_evaluated() && !lambdajit_in_kernel())
          return Form::template run<result>(ours(where), first, std::forward<Rest>(rest)...);
      }
      return Library(std::forward<First>(first), pass(std::forward<Rest>(rest))...);
    }
  }

  template <class... Policy>
  static auto ours(site where, const Policy&... policy) {
    return [where, &policy...](auto& range, auto&&... rest) {
      return Ours.call(where, policy..., as_view(range), as_view(std::forward<decltype(rest)>(rest))...);
    };
  }

  // To our algorithms, a built-in array would be a pointer. A string literal is a value to look for.
  template <class Given>
  static decltype(auto) as_view(Given&& given) {
    using element = std::remove_extent_t<std::remove_reference_t<Given>>;
    if constexpr (std::is_array_v<std::remove_reference_t<Given>> && !std::is_same_v<element, const char>) {
      return std::ranges::subrange(given);
    } else {
      return std::forward<Given>(given);
    }
  }

  // Turns each iterator that is followed by its sentinel into a range.
  template <class Then>
  static auto with_ranges(Then then) {
    return then();
  }
  template <class Then, class First, class... Rest>
  static auto with_ranges(Then then, First&& first, Rest&&... rest) {
    if constexpr (std::is_base_of_v<range_forms::has_middle, Output> && starts_with_ends<First, Rest...> &&
                  starts_with_ends<Rest...>) {
      return [&](auto middle, auto last, auto&&... others) {
        return with_ranges(
            [&](auto&&... later) {
              return then(std::ranges::subrange(first, last), middle,
                          std::forward<decltype(later)>(later)...);
            },
            std::forward<decltype(others)>(others)...);
      }(std::forward<Rest>(rest)...);
    } else if constexpr (starts_with_ends<First, Rest...>) {
      return [&](auto last, auto&&... others) {
        return with_ranges(then, std::ranges::subrange(first, last),
                           std::forward<decltype(others)>(others)...);
      }(std::forward<Rest>(rest)...);
    } else {
      return with_ranges(
          [&](auto&&... later) {
            return then(std::forward<First>(first), std::forward<decltype(later)>(later)...);
          },
          std::forward<Rest>(rest)...);
    }
  }
  template <class... Given>
  static constexpr bool starts_with_ends = false;
  template <class First, class Last, class... Rest>
  static constexpr bool starts_with_ends<First, Last, Rest...> =
      std::random_access_iterator<std::remove_cvref_t<First>> &&
      std::sized_sentinel_for<std::remove_cvref_t<Last>, std::remove_cvref_t<First>>;

  template <class Policy, class Range, class... Rest>
  static auto with_policy(site where, const Policy& policy, Range&& range, Rest&&... rest) {
    static_assert(splittable<Range>, "with a policy, std::ranges needs a sized range with random access");
    using result = decltype(Library(std::forward<Range>(range), pass(std::forward<Rest>(rest))...));
    // With a policy, `for_each` does not give its function back.
    if constexpr (requires(result found) { found.fun; }) {
      return range_forms::gives_last::run<decltype(result::in)>(ours(where, policy), range,
                                                                std::forward<Rest>(rest)...);
    } else {
      return Form::template run<result>(ours(where, policy), range, std::forward<Rest>(rest)...);
    }
  }
};

}  // namespace lambdajit::detail

#define LAMBDAJIT_PRAGMA(text) _Pragma(#text)
#define LAMBDAJIT_REPLACE(name, library, ours, form, output, order, base)             \
  LAMBDAJIT_PRAGMA(lambdajit_ranges name)                                             \
  namespace std::ranges {                                                             \
  inline constexpr ::lambdajit::detail::ranges_algorithm<                             \
      __library_##library, ::lambdajit::ours, ::lambdajit::detail::range_forms::form, \
      ::lambdajit::detail::range_forms::output, order, base>                          \
      name{};                                                                         \
  }
#define LAMBDAJIT_TAKE_RANGE(name, ...) \
  LAMBDAJIT_REPLACE(name, name, name, __VA_ARGS__, ::lambdajit::detail::without_calls)
#define LAMBDAJIT_GIVE_POLICY_AS(name, ...) \
  LAMBDAJIT_REPLACE(name, __VA_ARGS__, remove_const_t<decltype(__library_##name)>)
#define LAMBDAJIT_GIVE_POLICY(name, ...) LAMBDAJIT_GIVE_POLICY_AS(name, name, name, __VA_ARGS__)
#include "ranges.def"
#undef LAMBDAJIT_GIVE_POLICY
#undef LAMBDAJIT_GIVE_POLICY_AS
#undef LAMBDAJIT_TAKE_RANGE
#undef LAMBDAJIT_REPLACE
#undef LAMBDAJIT_PRAGMA
#endif
