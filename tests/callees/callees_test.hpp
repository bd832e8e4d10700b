#pragma once

#include <gmock/gmock.h>

#include <execution>
#include <lambdajit/lambdajit.hpp>

#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {

class Callees : public TracedTest {
 protected:
  // Compares a `transform` with no policy with the standard one.
  template <class Function>
  Event run(Function function) {
    std::vector<decltype(function(0))> expected(in.size()), got(in.size());
    std::transform(in.begin(), in.end(), expected.begin(), function);
    Event call = observe(jit_on_cpu(), [&] {
                   lambdajit::transform(in.begin(), in.end(), got.begin(), function);
                 }).last_call();
    EXPECT_TRUE(got == expected) << call;
    return call;
  }

  // With no policy, only a callee in view can be proven harmless.
  static void expect_inlined(const Event& call) {
    EXPECT_EQ(call.device + " " + call.code, "cpu jit") << call;
    EXPECT_THAT(call.why, testing::HasSubstr(" inlined"));
  }
  static void expect_in_order(const Event& call, const char* reason) {
    EXPECT_EQ(call.device, "serial") << call;
    EXPECT_THAT(call.why, testing::HasSubstr(reason));
  }

  const std::vector<int> in = seeded_values(1001, 0, 1000);
};

}  // namespace lambdajit::test
