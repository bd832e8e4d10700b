#include "tests/process/process_test.hpp"

namespace lambdajit::test {
namespace {

using Variables = ProcessTest;

TEST_F(Variables, ABadValueFailsEveryCallHoweverSmall) {
  environment.clear();
  for (const std::string name : {"DEVICE", "JIT", "THREADS", "MATH", "CACHE_SIZE", "LOG", "VERIFY", "DEBUG",
                                 "COMPILE_LIMIT", "CODE_LIMIT"}) {
    const std::string out = play({"small_calls"}, {{"LAMBDAJIT_" + name, "nonsense"}}).out;
    EXPECT_THAT(out, HasSubstr("error: LAMBDAJIT_" + name + "=\"nonsense\" is not understood; it can be"));
    EXPECT_EQ(std::ranges::count(out, '\n'), 3) << out;
  }
}

TEST_F(Variables, ATraceThatCannotBeWrittenIsAnError) {
  EXPECT_THAT(play({"one_call"}, {{"LAMBDAJIT_TRACE", folder / "missing/trace"}}).out,
              AllOf(HasSubstr("LAMBDAJIT_TRACE"), HasSubstr("No such file")));
}

TEST_F(Variables, AScopeWinsOverConfigureAndThatOverTheEnvironment) {
  EXPECT_THAT(play({"layers"}).calls(), ElementsAre("cpu jit", "serial jit", "cpu built"));
}

TEST_F(Variables, ConfigureCanMendABadVariable) {
  const Played played = play({"mend_environment"}, {{"LAMBDAJIT_THREADS", "many"}});
  EXPECT_THAT(played.out, HasSubstr("LAMBDAJIT_THREADS"));
  EXPECT_THAT(played.calls(), ElementsAre("cpu jit"));
}

TEST_F(Variables, ARelativePathCountsFromWhereItWasGiven) {
  play({"change_folder", folder.path()});
  EXPECT_FALSE(files_in(folder / "relative").empty());
}

TEST_F(Variables, ByDefaultNothingIsPrintedOrWritten) {
  environment = {{"XDG_CACHE_HOME", folder.path()}};
  const Played played = play({"small_calls"});
  EXPECT_EQ(played.out + played.err, "");
  EXPECT_TRUE(files_in(folder.path()).empty());
}

TEST_F(Variables, TheSummaryHasARowForEachSite) {
  environment = {{"LAMBDAJIT_LOG", "summary"}, {"LAMBDAJIT_CACHE_SIZE", "0"}};
  EXPECT_THAT(play({"small_calls"}).err,
              ::testing::MatchesRegex("lambdajit: +calls +time [^\n]*\n"
                                      "lambdajit: +3 +[0-9.]+ +serial +aot .*subject.cpp:[0-9]+[^\n]*\n"));
}

TEST_F(Variables, VerificationCountsEvenTheSmallestCallsAtExit) {
  environment = {{"LAMBDAJIT_VERIFY", "1"}, {"LAMBDAJIT_CACHE_SIZE", "0"}};
  EXPECT_EQ(play({"small_calls"}).err, "lambdajit: calls verified: 3 right, 0 wrong; not verified: 0\n");
}

TEST_F(Variables, ATraceIsWholeAfterACrash) {
  const Played played = run({SUBJECT, "crash"});
  EXPECT_LT(played.status, 0);
  EXPECT_THAT(played.calls(), ElementsAre("cpu jit"));
}

TEST_F(Variables, EachProcessCanHaveItsOwnTrace) {
  std::filesystem::create_directory(folder / "traces");
  play({"fork_later"}, {{"LAMBDAJIT_TRACE", folder / "traces/%p.json"}});
  std::vector<int> calls;
  for (const std::string& path : files_in(folder / "traces")) calls.push_back(read_trace(path).count("call"));
  EXPECT_THAT(calls, ::testing::UnorderedElementsAre(1, 2));
}

}  // namespace
}  // namespace lambdajit::test
