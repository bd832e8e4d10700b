#include <vector>

#include "lambdajit/algorithms/transform.hpp"

namespace lambdajit::test {

void triple_in_archive(const std::vector<unsigned>& in, std::vector<unsigned>& out) {
  transform(in.begin(), in.end(), out.begin(), [](unsigned value) { return 3 * value; });
}

}  // namespace lambdajit::test
