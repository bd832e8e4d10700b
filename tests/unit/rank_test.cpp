#include "runtime/base/rank.hpp"

#include <gtest/gtest.h>

#include <map>

namespace lambdajit::test {
namespace {

std::tuple<int, int, int, int> rank_under(const std::map<const char*, const char*>& variables) {
  for (const auto [name, value] : variables) setenv(name, value, 1);
  const Rank rank = rank_from_environment();
  for (const auto [name, value] : variables) unsetenv(name);
  return {rank.index, rank.count, rank.local_index, rank.local_count};
}

auto in_step(const char* tasks_per_node, const char* node) {
  return rank_under({{"SLURM_PROCID", "9"},
                     {"SLURM_STEP_NUM_TASKS", "11"},
                     {"SLURM_LOCALID", "1"},
                     {"SLURM_NODEID", node},
                     {"SLURM_STEP_TASKS_PER_NODE", tasks_per_node}});
}

TEST(Rank, SrunGivesTheTasksOfEachNodeAsAList) {
  EXPECT_EQ(in_step("11", "0"), std::tuple(9, 11, 1, 11));
  EXPECT_EQ(in_step("4(x2),3", "1"), std::tuple(9, 11, 1, 4));
  EXPECT_EQ(in_step("4(x2),3", "2"), std::tuple(9, 11, 1, 3));
}

TEST(Rank, ABatchScriptOrNonsenseIsNoJob) {
  const std::tuple alone(0, 1, 0, 1);
  EXPECT_EQ(rank_under({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}, {"SLURM_LOCALID", "0"}}), alone);
  EXPECT_EQ(in_step("4(x2),3", "3"), alone);
  EXPECT_EQ(in_step("four", "0"), alone);
  EXPECT_EQ(in_step("1(x11)", "0"), alone);
}

}  // namespace
}  // namespace lambdajit::test
