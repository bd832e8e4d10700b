#include "runtime/model/summary.hpp"

#include <gtest/gtest.h>

namespace lambdajit::test {
namespace {

Summary small_summary() {
  Summary summary{.nodes = {{.op = Op::constant, .value = -7}, {.op = Op::index}},
                  .cells = {3},
                  .texts = {'o', 'u', 't', '\0'}};
  summary.writes_arguments = true;
  return summary;
}

TEST(StoredSummary, ComesBackAsItWas) {
  const std::optional<Summary> back = deserialise(serialise(small_summary()));
  ASSERT_TRUE(back);
  EXPECT_EQ(back->nodes.at(0).value, -7);
  EXPECT_EQ(back->cells.at(0), 3U);
  EXPECT_EQ(back->text(0), "out");
  EXPECT_TRUE(back->writes_arguments);
  EXPECT_FALSE(back->has_effects);
}

TEST(StoredSummary, AnyOtherLengthIsRefused) {
  const std::string bytes = serialise(small_summary());
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(deserialise(bytes.substr(0, size))) << size;
  EXPECT_FALSE(deserialise(bytes + "x"));
}

}  // namespace
}  // namespace lambdajit::test
