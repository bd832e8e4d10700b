// The limits that no lambda small enough for a test can reach.
#include "runtime/dispatch/limits.hpp"

#include <gtest/gtest.h>

#include "runtime/cpu/backend.hpp"
#include "runtime/dispatch/kernel.hpp"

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
  const Evaluation evaluation(kernel.summary, lambdajit_call{}, 0, 1);
  const Verdict verdict;
  const auto version_for = [&](std::uint64_t value_size) {
    return kernel.version_for(cpu::backend(),
                              {kernel.summary, evaluation, verdict, {.value_size = value_size}});
  };
  const Version* first = version_for(1);
  for (std::uint64_t size = 2; size <= 32; ++size) EXPECT_NE(version_for(size), nullptr);
  EXPECT_EQ(version_for(33), nullptr);
  EXPECT_EQ(version_for(1), first);
}

}  // namespace
}  // namespace lambdajit
