#include "runtime/base/machine.hpp"

#include <gtest/gtest.h>

#include "runtime/base/guest.hpp"
#include "tests/support/temporary_folder.hpp"

namespace lambdajit::test {
namespace {

TEST(Stack, OfTheMainThreadIsWhatTheCLibrarySays) {
  pthread_attr_t attributes;
  ASSERT_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
  void* low = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  const Span known = span_of(low, static_cast<char*>(low) + size);
  EXPECT_EQ(stack_of_this_thread().low, known.low);
  EXPECT_TRUE(stack_of_this_thread().contains(known));
}

class CgroupQuota : public ::testing::Test {
 protected:
  int quota(const std::string& groups) const { return cgroup_quota(groups, root.path()); }
  const TemporaryFolder root;
};

TEST_F(CgroupQuota, APartOfACoreCountsAsOne) {
  write_file(root / "job/cpu.max", "250000 100000\n");
  EXPECT_EQ(quota("0::/job\n"), 3);
  write_file(root / "job/cpu.max", "1000 100000\n");
  EXPECT_EQ(quota("0::/job\n"), 1);
}

TEST_F(CgroupQuota, TheTightestAncestorWins) {
  write_file(root / "cpu.max", "800000 100000\n");
  write_file(root / "user/cpu.max", "200000 100000\n");
  write_file(root / "user/job/cpu.max", "max 100000\n");
  EXPECT_EQ(quota("0::/user/job"), 2);
}

TEST_F(CgroupQuota, AContainerSeesItsOwnGroupAsTheRoot) {
  write_file(root / "cpu.max", "400000 100000\n");
  EXPECT_EQ(quota("0::/"), 4);
  EXPECT_EQ(quota("0::/path/on/the/host"), 4);
}

TEST_F(CgroupQuota, VersionOneHasAHierarchyForTheProcessor) {
  write_file(root / "cpu/job/cpu.cfs_quota_us", "300000\n");
  write_file(root / "cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota("5:memory:/other\n4:cpu,cpuacct:/job\n"), 3);
  EXPECT_EQ(quota("3:cpuset:/job\n"), 0);
  write_file(root / "cpu/job/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(quota("4:cpu:/job\n"), 0);
}

TEST_F(CgroupQuota, NonsenseMeansNoQuota) {
  for (const char* text : {"", "max 100000", "100000", "100000 0", "a b"}) {
    write_file(root / "cpu.max", text);
    EXPECT_EQ(quota("0::/"), 0) << text;
  }
  EXPECT_EQ(quota(""), 0);
  EXPECT_EQ(quota("no colons"), 0);
}

}  // namespace
}  // namespace lambdajit::test
