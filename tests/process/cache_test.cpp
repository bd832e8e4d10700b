// The disk cache from one process to the next. tests/unit tries it on every damaged byte.
#include "tests/process/process_test.hpp"

namespace lambdajit::test {
namespace {

class Cache : public ProcessTest {
 protected:
  int compilations(const Environment& changes = {}) {
    const Played played = play({"one_call"}, changes);
    EXPECT_THAT(played.calls(), ElementsAre("cpu jit"));
    EXPECT_EQ(played.err, "");
    return played.events.count("compile");
  }

  void expect_recovery_from(void (*damage)(std::string&)) {
    compilations();
    for (const std::string& path : files_in(cache)) {
      std::string bytes = read_file(path);
      damage(bytes);
      write_file(path, bytes);
    }
    EXPECT_EQ(compilations(), 1);
    EXPECT_EQ(compilations(), 0);
  }
};

TEST_F(Cache, ASecondRunNeitherAnalysesNorCompiles) {
  EXPECT_EQ(compilations(), 1);
  const Played second = play({"one_call"});
  EXPECT_THAT(second.calls(), ElementsAre("cpu jit"));
  EXPECT_EQ(second.events.count("analyse") + second.events.count("compile"), 0) << second.events;
}

TEST_F(Cache, LivesUnderTheUsersCacheFolderByDefault) {
  compilations({{"LAMBDAJIT_CACHE_DIR", ""}, {"XDG_CACHE_HOME", folder / "xdg"}});
  EXPECT_FALSE(files_in(folder / "xdg/lambdajit").empty());
  compilations({{"LAMBDAJIT_CACHE_DIR", ""}, {"XDG_CACHE_HOME", ""}, {"HOME", folder / "home"}});
  EXPECT_FALSE(files_in(folder / "home/.cache/lambdajit").empty());
}

TEST_F(Cache, SizeZeroTurnsItOff) {
  compilations({{"LAMBDAJIT_CACHE_SIZE", "0"}});
  EXPECT_FALSE(std::filesystem::exists(cache));
}

TEST_F(Cache, TheMathsModeIsPartOfTheKey) {
  compilations({{"LAMBDAJIT_MATH", "relaxed"}});
  EXPECT_EQ(compilations({{"LAMBDAJIT_MATH", "exact"}}), 1);
}

TEST_F(Cache, AnEditedCalleeIsCompiledAgain) {
  EXPECT_EQ(play({"libraries", TIMES_2}).out, "2");
  const Played edited = play({"libraries", TIMES_3});
  EXPECT_EQ(edited.out, "3");
  EXPECT_EQ(edited.events.count("compile"), 1);
}

TEST_F(Cache, AnotherProcessorGetsItsOwnCode) {
  if (!is_installed("qemu-x86_64")) GTEST_SKIP() << "needs qemu-user";
  compilations();
  const Played older = run({"qemu-x86_64", "-cpu", "core2duo", SUBJECT, "one_call"});
  EXPECT_EQ(older.status, 0) << older.err;
  EXPECT_THAT(older.calls(), ElementsAre("cpu jit"));
  EXPECT_EQ(older.events.count("compile"), 1);
  EXPECT_EQ(compilations(), 0);
}

TEST_F(Cache, RecoversFromTruncation) {
  expect_recovery_from([](std::string& bytes) { bytes.resize(bytes.size() / 2); });
}

TEST_F(Cache, RecoversFromAFlippedBit) {
  expect_recovery_from([](std::string& bytes) {
    if (!bytes.empty()) bytes[bytes.size() / 2] ^= 4;
  });
}

TEST_F(Cache, RecoversFromAKillInMidWrite) {
  EXPECT_LT(run({SUBJECT, "die_in_mid_write"}).status, 0);
  EXPECT_FALSE(files_in(cache).empty());
  EXPECT_EQ(compilations(), 1);
  EXPECT_EQ(compilations(), 0);
}

TEST_F(Cache, AFullDiskCostsOnlyTime) {
  EXPECT_THAT(play({"full_disk"}).calls(), ElementsAre("cpu jit"));
  EXPECT_EQ(compilations(), 1);
}

TEST_F(Cache, AFolderThatCannotBeMadeCostsOnlyTime) {
  write_file(cache, "a file in the way");
  EXPECT_EQ(compilations(), 1);
  EXPECT_EQ(read_file(cache), "a file in the way");
}

TEST_F(Cache, NoCodeIsLoadedFromWhereOthersCanWrite) {
  compilations();
  std::filesystem::permissions(cache, std::filesystem::perms::all);
  EXPECT_EQ(compilations(), 1);
}

}  // namespace
}  // namespace lambdajit::test
