// The stencil skeleton: a map whose steps are the positions of a grid, in row-major order. stencil_abi.hpp
// says what its element functions do.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <tuple>
#include <utility>

#include "launch.hpp"
#include "neighbourhood.hpp"

namespace lambdajit::detail {

// What the rule `constant` gives for input K.
template <std::size_t K, class T>
struct outside_value {
  room_for<T> held;
};

template <class Numbers, lambdajit_rule Rule, int Rank, class Out, class Function, class... In>
struct stencil_kernel;

template <std::size_t... K, lambdajit_rule Rule, int Rank, class Out, class Function, class... In>
struct stencil_kernel<std::index_sequence<K...>, Rule, Rank, Out, Function, In...> {
  struct outside_values : outside_value<K, In>... {};

  lambdajit_stencil stencil;
  lambdajit_grid inputs[sizeof...(In)];
  outside_values outside;
  Function function;

  // The places of the inputs in the struct that `load` fills, and its end.
  static constexpr std::array<long, sizeof...(In) + 1> fields = [] {
    std::array<long, sizeof...(In) + 1> places{};
    long end = 0;
    ((places[K] = (end + alignof(In) - 1) / alignof(In) * alignof(In), end = places[K] + sizeof(In)), ...);
    places.back() = end;
    return places;
  }();
  struct alignas(Out) alignas(In...) value_type {
    char bytes[std::max<long>(fields.back(), sizeof(Out))];
  };

  template <std::size_t Number, class T>
  input_reader<T, Rank> reader(const lambdajit_grid& grid) const {
    return {grid, Rule, &static_cast<const outside_value<Number, T>&>(outside).held.value};
  }

  // The bound lets analysis limit an array that the lambda indexes by its position.
  long coordinate(const lambdajit_place* place, int axis) const {
    if (axis < 3 - Rank) return 0;
    const long index = place->position[axis];
    if (index < 0) __builtin_unreachable();
    if (index >= stencil.output.extents[axis]) __builtin_unreachable();
    return index;
  }

  void step(std::int64_t, void* value, void* part) {
    const auto* place = static_cast<const lambdajit_place*>(part);
    const long z = coordinate(place, 0), y = coordinate(place, 1), x = coordinate(place, 2);
    ::new (value) Out(static_cast<Out>(function(
        stencil_access::embedded<In, Rank>(place, z, y, x, std::integral_constant<long, fields[K]>())...)));
  }

  void load(std::int64_t, void* values, void* part) {
    const auto& place = *static_cast<const lambdajit_place*>(part);
    (reader<K, In>(inputs[K]).read(
         reinterpret_cast<In*>(static_cast<char*>(values) + std::integral_constant<long, fields[K]>()),
         place.position, place.offsets, [&](int axis) { return axis < place.checked_axes; }),
     ...);
  }

  void store(std::int64_t, void* value, void* part) {
    const long* at = static_cast<const lambdajit_place*>(part)->position;
    copy_element(
        reinterpret_cast<Out*>(address_of(stencil.output, Rank > 2 ? at[0] : 0, Rank > 1 ? at[1] : 0, at[2])),
        static_cast<const Out*>(value));
  }

  template <int Axis>
  void measure(lambdajit_shape& shape, long radius) const {
    shape.extents[Axis] = shape.high[Axis] = Axis < 3 - Rank ? 1 : stencil.output.extents[Axis];
    shape.low[Axis] = shape.output_strides[Axis] = 0;
    if (Axis < 3 - Rank) return;
    shape.output_strides[Axis] = stencil.output.steps[Axis] * stencil.output.strides[Axis];
    const auto narrow = [&](const lambdajit_grid& grid) {
      const auto positions_below = [&](long index) {
        return (std::max(index - grid.origins[Axis], 0L) + grid.steps[Axis] - 1) / grid.steps[Axis];
      };
      shape.low[Axis] = std::max(shape.low[Axis], positions_below(radius));
      shape.high[Axis] = std::min(shape.high[Axis], positions_below(grid.sizes[Axis] - radius));
    };
    (narrow(inputs[K]), ...);
  }

  lambdajit_shape shape_for(long z_radius, long y_radius, long x_radius) const {
    lambdajit_shape found;
    found.output = stencil.output.data;
    measure<0>(found, z_radius);
    measure<1>(found, y_radius);
    measure<2>(found, x_radius);
    return found;
  }

  void shape(std::int64_t, void* found, void* part) {
    const long* radius = static_cast<const lambdajit_place*>(part)->offsets;
    ::new (found) lambdajit_shape(shape_for(radius[0], radius[1], radius[2]));
  }

  template <class T>
  static bool is_dense(const lambdajit_grid& grid) {
    return grid.steps[2] == 1 && grid.strides[2] == sizeof(T);
  }

  // With `Dense`, the compiler sees that a row's elements follow each other.
  template <bool Dense, class T>
  [[gnu::always_inline]] static lambdajit_grid copy_of(lambdajit_grid grid) {
    if constexpr (Dense) grid.steps[2] = 1, grid.strides[2] = sizeof(T);
    return grid;
  }

  // No edge is within the margin. Only if that is a constant can the loop be vectorised.
  template <class Margin>
  [[gnu::flatten]] void run_row(long z, long y, long from, long to, Margin margin) {
    constexpr bool dense = !std::is_integral_v<Margin>;
    const lambdajit_grid output = copy_of<dense, Out>(stencil.output);
    const lambdajit_grid grids[] = {copy_of<dense, In>(inputs[K])...};
    const std::tuple readers(reader<K, In>(inputs[K])...);
    for (long x = from; x < to; ++x) {
      ::new (address_of(output, z, y, x)) Out(static_cast<Out>(
          function(stencil_access::direct(std::get<K>(readers), grids[K], z, y, x, margin)...)));
    }
  }

  // Ahead-of-time code does not know the radius. Away from the edges, it leaves out the rule for small
  // offsets.
  static constexpr long widest_margin = 4;
  void run(std::int64_t begin, std::int64_t end, void*, bool) {
    if (begin == end) return;
    const lambdajit_shape near = shape_for(1, 1, 1);
    const lambdajit_shape far = shape_for(widest_margin, widest_margin, widest_margin);
    const bool all_dense = is_dense<Out>(stencil.output) && (is_dense<In>(inputs[K]) && ...);
    const long columns = near.extents[2];
    for (long row = begin / columns; row * columns < end; ++row) {
      const long z = row / near.extents[1], y = row % near.extents[1];
      const auto inside = [&](const lambdajit_shape& shape, long from, long to) {
        const bool is_inner =
            z >= shape.low[0] && z < shape.high[0] && y >= shape.low[1] && y < shape.high[1];
        const long low = is_inner ? std::clamp(shape.low[2], from, to) : to;
        return std::pair(low, std::clamp(shape.high[2], low, to));
      };
      const long from = std::max(begin - row * columns, 0L), to = std::min(end - row * columns, columns);
      const auto [near_low, near_high] = inside(near, from, to);
      const auto [far_low, far_high] = inside(far, near_low, near_high);
      const long cuts[] = {from, near_low, far_low, far_high, near_high, to};
      const long margins[] = {0, 1, widest_margin, 1, 0};
      for (int k = 0; k < 5; ++k) {
        if (cuts[k] == cuts[k + 1]) continue;
        if (!all_dense || margins[k] == 0) {
          run_row(z, y, cuts[k], cuts[k + 1], margins[k]);
        } else if (margins[k] == 1) {
          run_row(z, y, cuts[k], cuts[k + 1], std::integral_constant<long, 1>());
        } else {
          run_row(z, y, cuts[k], cuts[k + 1], std::integral_constant<long, widest_margin>());
        }
      }
    }
  }

  static constexpr lambdajit_skeleton skeleton = lambdajit_map;
  static constexpr std::uint32_t call_flags = lambdajit_call_stencil;
  static constexpr std::uint32_t rank = Rank, element_sizes[1 + sizeof...(In)] = {sizeof(Out), sizeof(In)...};
  static constexpr const char* not_embedded =
      alignof(value_type) <= 64 ? nullptr : "the elements are aligned to more than 64 bytes";
  static constexpr bool changes_itself = !std::is_invocable_v<const Function&, neighbourhood<In, Rank>...>;
  static constexpr lambdajit_element elements[] = {
      {"step", embedded_element<stencil_kernel, &stencil_kernel::step>},
      {"load", embedded_element<stencil_kernel, &stencil_kernel::load>},
      {"store", embedded_element<stencil_kernel, &stencil_kernel::store>},
      {"shape", embedded_element<stencil_kernel, &stencil_kernel::shape>},
      {}};
};

}  // namespace lambdajit::detail
