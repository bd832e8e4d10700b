// Start, exit, fork, libraries that come and go, and other tenants of the process.
#include <filesystem>

#include "tests/process/process_test.hpp"

namespace lambdajit::test {
namespace {

using Lifetime = ProcessTest;

TEST_F(Lifetime, CallsWorkBeforeAndAfterMain) {
  const Played played = play({"one_call"}, {{"CALL_AROUND_MAIN", "1"}, {"LAMBDAJIT_LOG", "summary"}});
  EXPECT_THAT(played.calls(), ElementsAre("cpu jit", "cpu jit", "cpu jit"));
  EXPECT_THAT(played.err, ::testing::ContainsRegex("lambdajit: +3 "));
}

TEST_F(Lifetime, ExitDoesNotDisturbTheCompiler) {
  for (const char* microseconds : {"0", "1000", "4000", "9000", "20000"}) {
    EXPECT_EQ(play({"exit_while_compiling", microseconds}, {{"LAMBDAJIT_CACHE_SIZE", "0"}}).err, "");
  }
}

TEST_F(Lifetime, AChildForkedBeforeAnyCallHasEverything) {
  EXPECT_THAT(play({"fork_first"}).calls(), ElementsAre("cpu jit"));
}

TEST_F(Lifetime, AChildForkedLaterCompilesButRunsAlone) {
  const Played played = play({"fork_later"}, {{"LAMBDAJIT_LOG", "calls"}});
  EXPECT_THAT(played.calls(), ElementsAre("cpu jit", "cpu jit"));
  EXPECT_THAT(played.err, ::testing::ContainsRegex("serial jit [^\n]*forked child"));
}

TEST_F(Lifetime, AChildForkedDuringACompilationDoesNotHang) {
  EXPECT_THAT(play({"fork_while_compiling"}, {{"LAMBDAJIT_TRACE", ""}}).err, HasSubstr("forked child"));
}

TEST_F(Lifetime, LambdasWithTheSameNameStayApart) {
  const Played played = play({"libraries", TIMES_2, TIMES_3, TIMES_2});
  EXPECT_EQ(played.out, "232");
  EXPECT_THAT(played.calls(), ElementsAre("cpu jit", "cpu jit", "cpu jit"));
}

TEST_F(Lifetime, LambdasWithTheSameNameStayApartInOneProgramToo) {
  const Played played = play({"files"});
  EXPECT_EQ(played.out, "23");
  EXPECT_THAT(played.calls(), ElementsAre("cpu jit", "cpu jit"));
}

TEST_F(Lifetime, ARebuiltLibraryRunsItsNewCode) {
  const Played played = play({"reload", folder / "library.so", TIMES_2, TIMES_3, TIMES_2});
  EXPECT_EQ(played.out, "232");
  EXPECT_THAT(played.calls(), ElementsAre("cpu jit", "cpu jit", "cpu jit"));
  EXPECT_EQ(played.events.count("compile"), 2);
}

TEST_F(Lifetime, ALibraryMayGoWhileTheCompilerWorksForIt) {
  const Played played =
      play({"unload_while_compiling", TIMES_2},
           {{"LAMBDAJIT_DEVICE", ""}, {"LAMBDAJIT_JIT", ""}, {"LAMBDAJIT_CACHE_SIZE", "0"}});
  EXPECT_EQ(played.events.count("compile"), 3);
}

TEST_F(Lifetime, AnotherLlvmMayComeBeforeOrAfterTheRuntime) {
  for (const char* preloaded : {"", SHARED_LLVM}) {
    const Played played =
        play({"other_llvm", SHARED_LLVM}, {{"LD_PRELOAD", preloaded}, {"LAMBDAJIT_CACHE_SIZE", "0"}});
    EXPECT_THAT(played.calls(), ElementsAre("cpu jit"));
  }
}

TEST_F(Lifetime, TheRuntimeExportsOnlyItsOwnNames) {
  EXPECT_THAT(run({"nm", "--dynamic", "--defined-only", "--format=just-symbols", RUNTIME}).out,
              ::testing::MatchesRegex("(lambdajit_[a-z_0-9]+\n)+"));
}

TEST_F(Lifetime, TheRuntimeKeepsEveryNameThatAReleasedProgramMayNeed) {
  const std::string exported =
      run({"nm", "--dynamic", "--defined-only", "--format=just-symbols", RUNTIME}).out;
  for (const std::string name : {"configure", "discard", "enter_region", "enter_scope", "fence", "fence_all",
                                 "last_decision", "last_tuning", "leave_region", "leave_scope", "run",
                                 "run_chain", "run_pieces", "set_log_handler", "watchers"}) {
    EXPECT_THAT(exported, HasSubstr("lambdajit_" + name + "\n"));
  }
}

TEST_F(Lifetime, WithoutExecutableMemoryCallsStillRunBuiltCode) {
  for (int run = 0; run < 2; ++run) {
    const Played played = play({"no_executable_memory"});
    EXPECT_THAT(played.calls(), ElementsAre("cpu built", "cpu built"));
    EXPECT_THAT(played.events.last_call().reason, HasSubstr("executable memory"));
  }
}

TEST_F(Lifetime, TheCompilerMayRunOutOfMemoryAtAnyPoint) {
  for (int allocations = 0; allocations < 12'000; allocations += 1 + allocations / 3) {
    const Played played =
        play({"run_out_of_memory", std::to_string(allocations)}, {{"LAMBDAJIT_CACHE_SIZE", "0"}});
    EXPECT_EQ(played.events.last_call().code, "built") << allocations;
    EXPECT_THAT(played.events.last_call().reason, HasSubstr("out of memory")) << allocations;
  }
}

TEST_F(Lifetime, TheRuntimeWorksWithoutTheCompiler) {
  const TemporaryFolder shipped;
  std::filesystem::copy_file(RUNTIME, shipped / "liblambdajit.so.1");
  const Played played = play({"files"}, {{"LD_LIBRARY_PATH", shipped / ""}});
  EXPECT_THAT(played.calls(), ElementsAre("cpu built", "cpu built"));
  EXPECT_THAT(played.events.last_call().reason, HasSubstr("the compiler is not installed at"));
}

TEST_F(Lifetime, CallsWorkInsideAnOpenMpRegion) {
  const Played played = run({SUBJECT, "openmp"});
  if (played.status == 77) GTEST_SKIP() << "needs libomp";
  EXPECT_EQ(played.status, 0) << played.err;
  EXPECT_EQ(played.calls(), std::vector<std::string>(8, "cpu jit"));
}

}  // namespace
}  // namespace lambdajit::test
