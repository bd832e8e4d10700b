#include <vector>

#include "lambdajit/algorithms/transform.hpp"

namespace {

int scaled(int x) { return FACTOR * x; }

}  // namespace

// Gives what each of `count` ones has become, or -1 if they differ.
extern "C" int scale_ones(int count) {
  std::vector<int> values(count, 1);
  lambdajit::transform(values.begin(), values.end(), values.begin(), [](int x) { return scaled(x); });
  return values == std::vector(count, values[0]) ? values[0] : -1;
}
