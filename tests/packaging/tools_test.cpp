#include "tests/packaging/installed_test.hpp"

namespace lambdajit::test {
namespace {

using Tools = InstalledTest;

TEST_F(Tools, GdbAndPerfSeeJitCodeByTheUsersFileAndLine) {
  if (!is_installed("gdb")) GTEST_SKIP() << "needs gdb";
  build("lambdajit++ -O2 -g *.cpp -o app");
  const Environment jit{
      {"LAMBDAJIT_JIT", "always"}, {"LAMBDAJIT_DEVICE", "serial"}, {"LAMBDAJIT_CACHE_DIR", folder / "cache"}};
  ASSERT_EQ(shell("./app", jit).status, 0);  // Leaves code without lines in the cache.
  for (int run = 0; run < 2; ++run) {
    const Finished debugged =
        shell("gdb -nx -batch -ex 'break work.cpp:21' -ex run -ex backtrace ./app", jit);
    EXPECT_THAT(debugged.out,
                AllOf(::testing::ContainsRegex("#0 [^\n]*operator\\(\\)[^\n]*work.cpp:21"),
                      ::testing::ContainsRegex("lambdajit at work.cpp:20[^\n]* at [^\n]*work.cpp:20"),
                      ::testing::ContainsRegex(" work \\([^\n]*work.cpp:20")))
        << debugged.err;
  }

  // The file that `perf inject --jit` reads.
  const Finished profiled =
      shell("JITDUMPDIR=$work LAMBDAJIT_DEBUG=perf ./app; cat .debug/jit/*/jit-*.dump", jit);
  EXPECT_EQ(profiled.status, 0) << profiled.err;
  EXPECT_THAT(profiled.out, HasSubstr("lambdajit at work.cpp:20"));
  EXPECT_THAT(profiled.out, HasSubstr(std::string("\x15\0\0\0", 4)));  // Line 21.
}

}  // namespace
}  // namespace lambdajit::test
