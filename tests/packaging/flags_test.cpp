// Between them, these builds have every flag that a user's code may be built with.
#include "tests/packaging/installed_test.hpp"

namespace lambdajit::test {
namespace {

using Flags = InstalledTest;

TEST_F(Flags, Cxx17UnoptimisedWithoutRttiInAStaticLibrary) {
  build(
      "lambdajit++ -std=c++17 -O0 -g -fno-rtti -c work.cpp; ar rc work.a work.o; lambdajit++ main.cpp work.a "
      "-o app");
  expect_jit_code();
}

TEST_F(Flags, Cxx20WithThinLto) {
  build("lambdajit++ -std=c++20 -O3 -g -flto=thin -fuse-ld=lld *.cpp -o app");
  expect_jit_code();
}

TEST_F(Flags, Cxx23HiddenInASharedLibrary) {
  build(R"(lambdajit++ -std=c++23 -O2 -fPIC -fvisibility=hidden -shared work.cpp -o work.so
           "$clang" main.cpp ./work.so -o app)");
  expect_jit_code();
}

TEST_F(Flags, SmallWithFullLtoAndWithoutExceptions) {
  build(
      "lambdajit++ -Os -flto -fuse-ld=lld -fno-exceptions -fno-pie -no-pie -Wl,--gc-sections -s *.cpp -o "
      "app");
  expect_jit_code();
  const Finished refused = shell("exec ./app", {{"LAMBDAJIT_JIT", "never"}});
  EXPECT_LT(refused.status, 0);
  EXPECT_THAT(refused.err, HasSubstr("LAMBDAJIT_JIT=\"never\" is not understood"));
}

TEST_F(Flags, FastMathsAndHardening) {
  build(
      "lambdajit++ -O2 -march=native -ffast-math -fstack-protector-all -fstack-clash-protection "
      "-fcf-protection -D_FORTIFY_SOURCE=2 -D_GLIBCXX_ASSERTIONS *.cpp -o app");
  expect_jit_code();
}

TEST_F(Flags, Libcxx) {
  build("lambdajit++ -O1 -std=c++20 -stdlib=libc++ -fexperimental-library *.cpp -o app");
  expect_jit_code();
}

TEST_F(Flags, SaveTempsKeepsThePluginFromRunning) {
  EXPECT_THAT(shell("lambdajit++ -save-temps *.cpp -o app").err, HasSubstr("no built or JIT code"));
  expect_ahead_of_time_code("without the plugin");
}

TEST_F(Flags, AddressSanitizerStillFindsABugInALambda) {
  build("lambdajit++ -gline-tables-only -fsanitize=address,undefined *.cpp -o app");
  expect_ahead_of_time_code("sanitizer");
  const Finished caught = shell("./app mistake", {{"LAMBDAJIT_DEVICE", "cpu"}, {"LAMBDAJIT_JIT", "always"}});
  EXPECT_NE(caught.status, 0);
  EXPECT_THAT(caught.err, AllOf(HasSubstr("heap-buffer-overflow"), HasSubstr("work.cpp:21")));
}

TEST_F(Flags, ThreadSanitizerFindsNoRaceInARightProgram) {
  build("lambdajit++ -O1 -fsanitize=thread *.cpp -o app");
  expect_ahead_of_time_code("sanitizer");
}

TEST_F(Flags, CoverageCountsEveryElement) {
  build("lambdajit++ --coverage *.cpp -o app");
  expect_ahead_of_time_code("coverage");
  EXPECT_THAT(shell("llvm-cov-22 gcov --stdout --relative-only *work.gcda").out,
              ::testing::ContainsRegex("[1-9]000[01]: +21:"));
}

}  // namespace
}  // namespace lambdajit::test
