// This program has its own `operator new` and `toupper`, so steps that use them run in order.
#include <cctype>

#include "tests/analysis/proof_test.hpp"

extern int calls_of_replacements;

namespace lambdajit::test {
namespace {

using Replacements = ProofTest;

TEST_F(Replacements, AnAllocatorSeesEveryRequest) {
  const std::size_t width = 37 + index[0] / 64;
  const auto step = [&](int i) {
    std::vector<int> window(width);
    for (std::size_t k = 0; k < width; ++k) window[k] = in[i + k];
    out[i] = window[index[i] % width];
  };
  calls_of_replacements = 0;
  const Event call = compare(jit_on_cpu(), n, runs_of(step));
  EXPECT_NE(call.reason.find("a replacement of `operator"), std::string::npos) << call;
  EXPECT_EQ(calls_of_replacements, 2 * n);
}

TEST_F(Replacements, ACharacterFunctionMayDoAnything) {
  expect_refused("a replacement of `toupper`", n, [&](int i) { out[i] = std::toupper(in[i]); });
}

}  // namespace
}  // namespace lambdajit::test
