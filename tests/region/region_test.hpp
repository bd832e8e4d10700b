#pragma once

#include <gmock/gmock.h>

#include <numeric>
#include <vector>

#include "lambdajit/algorithms/fill.hpp"
#include "lambdajit/algorithms/filter.hpp"
#include "lambdajit/algorithms/for_each.hpp"
#include "lambdajit/algorithms/numeric.hpp"
#include "lambdajit/algorithms/scan.hpp"
#include "lambdajit/algorithms/transform.hpp"
#include "lambdajit/region.hpp"
#include "lambdajit/stencil.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
namespace policy = __pstl::execution;

using Values = std::vector<unsigned>;
using Count = CountingIterator<int>;

// In a static library.
void triple_in_archive(const Values& in, Values& out);
// In a shared library.
__attribute__((visibility("default"))) void increment_in_library(Values& values);

inline std::vector<std::string> reasons(const Events& events) {
  std::vector<std::string> found;
  for (const Event& call : events.of("call")) found.push_back(call.why);
  return found;
}

inline int count_saying(const Events& events, const char* text) {
  return int(std::ranges::count_if(
      events.of("call"), [&](const Event& call) { return call.why.find(text) != std::string::npos; }));
}

}  // namespace lambdajit::test
