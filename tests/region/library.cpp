#include <vector>

#include "lambdajit/algorithms/for_each.hpp"

namespace lambdajit::test {

__attribute__((visibility("default"))) void increment_in_library(std::vector<unsigned>& values) {
  for_each(values.begin(), values.end(), [](unsigned& value) { ++value; });
}

}  // namespace lambdajit::test
