#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "lambdajit/algorithms/for_each.hpp"
#include "lambdajit/algorithms/numeric.hpp"
#include "lambdajit/algorithms/transform.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {

using ::testing::HasSubstr;
using ::testing::Not;
namespace policy = __pstl::execution;  // Without <execution>, which takes seconds to compile.

inline std::string how(const Event& call) { return call.device + " " + call.code; }

class RuntimeTest : public TracedTest {
 protected:
  static constexpr int n = 2000;

  // Transforms `in` into `out`, and expects what `std::transform` gives.
  template <class Function, class... Policy>
  Events transform(const options& given, Function function, Policy... policy) {
    std::vector<int> expected(in.size());
    std::transform(in.begin(), in.end(), expected.begin(), function);
    out.assign(in.size(), -1);
    Events events =
        observe(given, [&] { lambdajit::transform(policy..., in.begin(), in.end(), out.begin(), function); });
    EXPECT_TRUE(out == expected) << events;
    return events;
  }

  std::vector<int> in = seeded_values(n, -1000, 1000);
  std::vector<int> out;
};

}  // namespace lambdajit::test
