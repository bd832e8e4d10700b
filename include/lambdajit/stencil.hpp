// stencil([policy,] input or tuple of inputs, output, boundary, function): each element of the output is the
// function of the inputs around its position.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "detail/stencil.hpp"
#include "grid.hpp"

namespace lambdajit {
namespace detail {

template <lambdajit_rule Rule, class... Values>
struct boundary_rule {
  std::tuple<Values...> values;
};

struct stencil_adapter {
  static constexpr bool may_wait = true;

  template <class Context, class In, int Rank, class... Rest>
  static void run(Context context, const grid<In, Rank>& input, Rest&&... rest) {
    run(context, std::make_tuple(input), std::forward<Rest>(rest)...);
  }

  template <class Context, class... Grids, class... Rest>
  static void run(Context context, const std::tuple<Grids...>& inputs, Rest&&... rest) {
    run_numbered(std::index_sequence_for<Grids...>(), context, inputs, std::forward<Rest>(rest)...);
  }

 private:
  template <class Grid>
  using plain_element = std::remove_const_t<typename std::decay_t<Grid>::element_type>;

  template <std::size_t Number, class T, class Values>
  static void set_outside(outside_value<Number, T>& outside, const Values& values) {
    if constexpr (std::tuple_size_v<Values> != 0) {
      ::new (&outside.held) T(static_cast<T>(std::get<Number % std::tuple_size_v<Values>>(values)));
    }
  }

  template <std::size_t... K, class Context, class... Grids, class Out, int Rank, lambdajit_rule Rule,
            class... Values, class Function>
  static void run_numbered(std::index_sequence<K...> numbers, Context context,
                           const std::tuple<Grids...>& inputs, const grid<Out, Rank>& output,
                           const boundary_rule<Rule, Values...>& rule, Function function) {
    static_assert(sizeof...(K) > 0, "a stencil has at least one input");
    static_assert(((std::decay_t<Grids>::rank == Rank) && ...), "a stencil's grids have the same rank");
    static_assert(!std::is_const_v<Out>, "a stencil's output is not const");
    static_assert(sizeof...(Values) <= 1 || sizeof...(Values) == sizeof...(K),
                  "`constant` takes one value, or one for each input");
    stencil_kernel<decltype(numbers), Rule, Rank, Out, Function, plain_element<Grids>...> kernel{
        {Rank, Rule, sizeof...(K), output.describe(false)},
        {std::get<K>(inputs).describe(Rule == lambdajit_halo)...},
        {},
        std::move(function)};
    (set_outside<K>(kernel.outside, rule.values), ...);
    fail_on(lambdajit_check_stencil(&kernel.stencil));
    const long* extents = kernel.stencil.output.extents;
    const std::int64_t count = extents[0] * extents[1] * extents[2];
    launch(context, kernel, count, count);
  }
};

}  // namespace detail

// What an offset gives that leads past the edge of an input.
struct boundary {
  static constexpr detail::boundary_rule<lambdajit_clamp> clamp{};        // The nearest element.
  static constexpr detail::boundary_rule<lambdajit_periodic> periodic{};  // The grid repeats.
  static constexpr detail::boundary_rule<lambdajit_mirror> mirror{};      // The edge is not repeated.
  // The element of the grid that `sub` was taken from. Past the edge of that too, the nearest one.
  static constexpr detail::boundary_rule<lambdajit_halo> halo{};

  // One value for all the inputs, or one for each.
  template <class Value, class... More>
  static constexpr detail::boundary_rule<lambdajit_constant, Value, More...> constant(Value value,
                                                                                      More... more) {
    return {{value, more...}};
  }
};

inline constexpr detail::algorithm<detail::stencil_adapter> stencil{};

}  // namespace lambdajit
