#include <vector>

#include "lambdajit/algorithms/transform.hpp"

namespace {

int scaled(int x) { return FACTOR * x; }

// Gives what each of `count` ones has become, or -1 if they differ.
int scale(int count) {
  std::vector<int> values(count, 1);
  lambdajit::transform(values.begin(), values.end(), values.begin(), [](int x) { return scaled(x); });
  return values == std::vector(count, values[0]) ? values[0] : -1;
}

}  // namespace

extern "C" [[gnu::weak]] int scale_ones(int count) { return scale(count); }

// For a program that has both builds linked in.
extern "C" int OWN_NAME(int count) { return scale(count); }
