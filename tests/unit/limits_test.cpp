// The limits that no lambda small enough for a test can reach.
#include "runtime/compile/jit/limits.hpp"

#include <gtest/gtest.h>

#include "runtime/schedule/kernel.hpp"

namespace lambdajit {
namespace {

TEST(Limits, ASummaryHasAtMost2000Accesses) {
  Summary summary;
  summary.accesses.resize(2000);
  EXPECT_EQ(llvm::toString(check_summary_size(summary)), "");
  summary.accesses.emplace_back();
  EXPECT_EQ(llvm::toString(check_summary_size(summary)), "the lambda has too many different memory accesses");
}

TEST(Limits, AKernelHasAtMost32Versions) {
  Kernel kernel;
  const BoundCall call(kernel.summary, lambdajit_call{}, 0, 1);
  const auto version_for = [&](std::uint64_t value_size) {
    const Demands demands{&call, {.value_size = value_size}};
    kernel.add_version(host(), demands);
    return kernel.find(host(), demands);
  };
  const Version* first = version_for(1);
  for (std::uint64_t size = 2; size <= 32; ++size) EXPECT_NE(version_for(size), nullptr);
  EXPECT_EQ(version_for(33), nullptr);
  EXPECT_EQ(version_for(1), first);
}

}  // namespace
}  // namespace lambdajit
