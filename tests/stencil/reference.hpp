// A stencil by its definition, on dense grids, with none of the library's code.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

namespace lambdajit::test {

enum class Edge { clamp, periodic, mirror, constant };

using Extents = std::array<int, 3>;

// Gives -1 for the constant.
inline int fold(Edge edge, int index, int size) {
  while (index < 0 || index >= size) {
    if (edge == Edge::constant) return -1;
    if (edge == Edge::clamp || size == 1) return std::clamp(index, 0, size - 1);
    if (edge == Edge::periodic) {
      index += index < 0 ? size : -size;
    } else {
      index = index < 0 ? -index : 2 * size - 2 - index;
    }
  }
  return index;
}

template <class T, int Rank>
struct PlainAt {
  const std::vector<T>& values;
  Extents extents, position;
  Edge edge;
  T outside;

  template <class... Offsets>
  T operator()(Offsets... given) const {
    const int offsets[] = {0, 0, int(given)...};
    int place = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int index = fold(edge, position[axis] + offsets[Rank - 1 + axis], extents[axis]);
      if (index < 0) return outside;
      place = place * extents[axis] + index;
    }
    return values[place];
  }
  long index(int axis) const { return position[3 - Rank + axis]; }
};

template <int Rank, class T, class Function>
auto by_definition(const std::vector<T>& values, Extents extents, Edge edge, Function function,
                   T outside = {}) {
  std::vector<decltype(function(std::declval<PlainAt<T, Rank>>()))> result;
  for (int z = 0; z < extents[0]; ++z) {
    for (int y = 0; y < extents[1]; ++y) {
      for (int x = 0; x < extents[2]; ++x)
        result.push_back(function(PlainAt<T, Rank>{values, extents, {z, y, x}, edge, outside}));
    }
  }
  return result;
}

}  // namespace lambdajit::test
