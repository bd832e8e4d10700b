#include "tests/packaging/installed_test.hpp"

namespace lambdajit::test {
namespace {

class Ways : public InstalledTest {
 protected:
  static constexpr const char* with_cmake =
      R"("$cmake" -B out -DCMAKE_PREFIX_PATH="$prefix" && "$cmake" --build out && cp out/app .)";

  void move_where_a_shell_must_quote() {
    std::filesystem::rename(prefix, folder / "it's here");
    prefix = folder / "it's here";
  }
};

TEST_F(Ways, ThePluginFlagWithPkgConfig) {
  build(
      R"("$clang" -fplugin="$prefix/lib/lambdajit-plugin.so" *.cpp $(pkg-config --cflags --libs lambdajit) -o app)");
  expect_jit_code();
}

TEST_F(Ways, TheDriverThroughALinkAndInSeparateSteps) {
  move_where_a_shell_must_quote();
  build(
      R"(ln -s "$prefix/bin/lambdajit++" cxx; ./cxx -Wall -Wextra -Werror -c *.cpp; ./cxx -Werror *.o -o app)");
  expect_jit_code();
}

TEST_F(Ways, TheDriverAnswersWhatBuildSystemsAskOfACompiler) {
  EXPECT_THAT(shell("lambdajit++ --version").out, HasSubstr("clang version 22"));
  EXPECT_EQ(shell("lambdajit++ -v").status, 0);
  EXPECT_EQ(shell("echo __clang_major__ | lambdajit++ -Werror -E -P -x c++ -").out, "22\n");
}

TEST_F(Ways, TakingOverAllCallsReadsNoHeaderBeforeTheProgramDoes) {
  build(R"(cat >library.hpp <<'END'
#pragma GCC system_header
#include <algorithm>
#include <vector>
inline long twos(const std::vector<int>& v) { return std::count(v.begin(), v.end(), 2); }
END
cat >debug.cpp <<'END'
#define _GLIBCXX_DEBUG
#include "library.hpp"
static_assert(sizeof(std::vector<int>) > 3 * sizeof(int*));
int count(); int main() { return twos(std::vector<int>(9, 2)) - count(); }
END
cat >counting.cppm <<'END'
module;
#include <numeric>
export module counting;
export int nine() { int v[] = {4, 5}; return std::accumulate(v, v + 2, 0); }
END
echo 'import counting; int count() { return nine(); }' >count.cpp
printf '#include <algorithm>\ndouble time, index, clock, read, boost;' >names.cpp
cxx="lambdajit++ --stdpar=all -std=c++20 -Wall -Werror -fprebuilt-module-path=."
$cxx -c -fmodule-output=counting.pcm counting.cppm
$cxx -E debug.cpp -o debug.ii
$cxx debug.ii count.cpp names.cpp counting.o -o app)");
  EXPECT_EQ(calls().size(), 2) << Events{events};
}

// The value that is returned is a phi of the very block that ends with the call.
TEST_F(Ways, FencesTakeALastCallWhoseResultIsDropped) {
  build(R"(echo '#include <algorithm>
                 int tell(), low(), high();
                 int f(int* p, int n) { std::sort(p, p + n); int r = *p ? low() : 2 * high(); tell(); return r; }' >last.cpp
           lambdajit++ --stdpar=all -O2 -c last.cpp)");
  EXPECT_THAT(shell("nm last.o").out, HasSubstr("lambdajit_meet"));
}

TEST_F(Ways, ACallWaitsUnlessItsDivisorWouldTrap) {
  build(R"(echo '#include <algorithm>
                 #include <execution>
                 #include <vector>
                 int main(int count, char**) {
                   std::vector<int> v(100000, 5);
                   const int divisor = std::atoi(std::getenv("DIVISOR")), factor = 2 * count;
                   std::for_each(std::execution::par, v.begin(), v.end(), [=](int& x) { x = x * factor / divisor; });
                   std::for_each(std::execution::par, v.begin(), v.end(), [](int& x) { ++x; });
                   return v[7] != 10 / divisor + 1;
                 }' >divide.cpp
           lambdajit++ -O2 --stdpar divide.cpp -o app)");
  calls({{"DIVISOR", "2"}});
  EXPECT_THAT(events.front().why, HasSubstr("fused"));
  calls({{"DIVISOR", "-1"}});
  EXPECT_THAT(events.front().why, HasSubstr("it ran at once, as it may abort or trap"));
}

TEST_F(Ways, CMake) {
  move_where_a_shell_must_quote();
  build(std::string("export CXX=$clang; ") + with_cmake);
  expect_jit_code();
}

TEST_F(Ways, CMakeInstallsWhatAProgramNeeds) {
  build(R"(echo 'set_target_properties(app PROPERTIES INSTALL_RPATH "$ORIGIN/libraries")
                 install(TARGETS app DESTINATION .)
                 lambdajit_install_runtime(DESTINATION libraries)' >>CMakeLists.txt
           CXX=$clang "$cmake" -B out -DCMAKE_PREFIX_PATH="$prefix" && "$cmake" --build out
           "$cmake" --install out --prefix "$work"
           rm -r "$prefix" out)");
  expect_jit_code();
  EXPECT_THAT(shell("ldd app").out, HasSubstr("libraries/libtbb"));
  EXPECT_EQ(shell("test -s libraries/lambdajit/notices/LLVM.txt").status, 0);
}

TEST_F(Ways, CMakeLinksTheStaticRuntime) {
  build(R"(echo 'install(TARGETS app DESTINATION .)
                 lambdajit_install_runtime(DESTINATION .)' >>CMakeLists.txt
           CXX=$clang "$cmake" -B out -DCMAKE_PREFIX_PATH="$prefix" -DLambdaJIT_STATIC=ON && "$cmake" --build out
           "$cmake" --install out --prefix "$work"
           rm -r "$prefix" out)");
  expect_jit_code();
}

TEST_F(Ways, CMakeWithGccDoesWithoutThePlugin) {
  const Finished built = shell(std::string("export CXX=g++ CXXFLAGS='-Wall -Wextra -Werror'; ") + with_cmake);
  EXPECT_THAT(built.err, AllOf(HasSubstr("CMake Warning"), HasSubstr("needs Clang 22")));
  expect_ahead_of_time_code("without the plugin");
}

// Both objects hold the same templates, and the linker keeps the first.
TEST_F(Ways, ObjectsWithAndWithoutThePluginMix) {
  build(R"(lambdajit++ -c main.cpp work.cpp
           "$clang" -c -Dwork=other_work work.cpp -o plain.o $(pkg-config --cflags lambdajit)
           lambdajit++ main.o plain.o work.o -o app)");
  expect_jit_code();
  build("lambdajit++ -Dwork=other_work main.cpp work.o plain.o -o app");
  expect_ahead_of_time_code("without the plugin");
}

TEST_F(Ways, AnotherClangIsToldWhichIsNeeded) {
  if (!is_installed("clang++-14")) GTEST_SKIP() << "needs clang-14";
  for (const Finished& refused :
       {shell("LAMBDAJIT_CLANG=clang++-14 lambdajit++ *.cpp"), shell(with_cmake, {{"CXX", "clang++-14"}})}) {
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, AllOf(HasSubstr("needs Clang 22"), HasSubstr("14")));
  }
  EXPECT_THAT(shell(R"(clang++-14 -fplugin="$prefix/lib/lambdajit-plugin.so" -c main.cpp)").err,
              HasSubstr("needs Clang 22"));
}

TEST_F(Ways, TheDriverSaysWhenItsCompilerIsNoClang) {
  EXPECT_THAT(shell("LAMBDAJIT_CLANG=g++ lambdajit++ *.cpp").err, HasSubstr("g++ is not Clang"));
  EXPECT_THAT(shell("LAMBDAJIT_CLANG=./missing lambdajit++ *.cpp").err, HasSubstr("./missing cannot be run"));
}

TEST_F(Ways, WithoutTheCudaToolkitOnlyMathsFunctionsStayOffTheGpu) {
  build(R"(rm -f "$prefix"/lib/lambdajit/libdevice*; lambdajit++ -O1 *.cpp -o app)");
  EXPECT_THAT(calls({{"LAMBDAJIT_DEVICE", "cuda"}, {"LD_LIBRARY_PATH", SIMULATED_DRIVER_FOLDER}}),
              ElementsAre("cuda jit", "cpu jit", "serial jit"));
  EXPECT_THAT(events.at(1).reason, HasSubstr("libdevice"));
  EXPECT_THAT(shell("ldd app | cut -d= -f1").out, Not(::testing::ContainsRegex("cuda|LLVM|clang")));
}

}  // namespace
}  // namespace lambdajit::test
