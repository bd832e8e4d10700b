// A new project, outside the checkout, from each form in which LambdaJIT is handed out.

#include "tests/packaging/installed_test.hpp"

namespace lambdajit::test {
namespace {

class Packages : public InstalledTest {
 protected:
  void pack(const std::string& generator) {
    std::filesystem::remove_all(prefix);
    const char* const configuration = BUILD_FOLDER "/CPackConfig.cmake";
    const Finished packed =
        run_process({CPACK, "--config", configuration, "-G", generator, "-B", folder / "work"});
    ASSERT_EQ(packed.status, 0) << packed.out << packed.err;
  }

  // Writes a project that fetches the last commit, and that builds tests of its own.
  void configure_with_fetch_content() {
    write_file(folder / "work/CMakeLists.txt", R"(
      cmake_minimum_required(VERSION 3.25)
      project(App LANGUAGES CXX)
      include(CTest)
      include(FetchContent)
      add_compile_options(-fno-rtti)
      FetchContent_Declare(LambdaJIT GIT_REPOSITORY "file://${source}" GIT_TAG ${commit})
      FetchContent_MakeAvailable(LambdaJIT)
      add_executable(app main.cpp work.cpp)
      target_link_libraries(app PRIVATE LambdaJIT::LambdaJIT))");
    std::filesystem::remove_all(prefix);
    const Finished configured = shell(
        R"sh(CXX=$clang "$cmake" -B out -G Ninja -Dsource="$source" -Dcommit="$(git -C "$source" rev-parse HEAD)")sh",
        {{"source", SOURCE_FOLDER}});
    ASSERT_EQ(configured.status, 0) << configured.out << configured.err;
  }
};

TEST_F(Packages, TheTarball) {
  pack("TGZ");
  build(R"(mkdir "$prefix"; tar -xf lambdajit-*.tar.gz -C "$prefix" --strip-components=1
           lambdajit++ -MD *.cpp -o app)");
  expect_jit_code();
  EXPECT_EQ(shell("lambdajit info").status, 0);
  EXPECT_EQ(shell(R"(cd "$prefix/share/doc/lambdajit"; ls README.md docs/guide.md notices/LLVM.txt)").status,
            0);
  EXPECT_EQ(shell("grep -qE 'include/(llvm|clang)' *.d").status, 1);
  EXPECT_EQ(shell(R"(find "$prefix" -name '*libcuda*')").out, "");
}

TEST_F(Packages, TheDebianPackage) {
  pack("DEB");
  EXPECT_THAT(shell("dpkg-deb --field lambdajit_*.deb Depends").out,
              AllOf(HasSubstr("clang-22"), HasSubstr("libtbb12"), Not(HasSubstr("llvm"))));
  prefix = folder / "work/root/usr";
  build(R"(dpkg-deb --extract lambdajit_*.deb root
           CXX=$clang "$cmake" -B out -DCMAKE_PREFIX_PATH="$prefix" && "$cmake" --build out && cp out/app .)");
  expect_jit_code();
}

TEST_F(Packages, FetchContentBuildsThePluginFirstAndNoTests) {
  if (!std::filesystem::exists(SOURCE_FOLDER "/.git")) GTEST_SKIP() << "needs a git checkout";
  configure_with_fetch_content();
  const std::string steps = shell("ninja -C out -t commands CMakeFiles/app.dir/work.cpp.o").out;
  EXPECT_THAT(steps,
              ::testing::ContainsRegex("-o [^ ]*lambdajit-plugin.so.*-fplugin=[^ ]*lambdajit-plugin.so"));
  EXPECT_EQ(shell("ninja -C out -t commands app | grep -c -e -fno-rtti").out, "2\n");
  EXPECT_THAT(shell("ninja -C out -t targets all").out, Not(HasSubstr("_test")));
}

// It builds the whole runtime again. Run it with --gtest_also_run_disabled_tests.
TEST_F(Packages, DISABLED_FetchContentBuildsAProgramThatRuns) {
  configure_with_fetch_content();
  build("ninja -C out app && cp out/app .");
  expect_jit_code();
}

}  // namespace
}  // namespace lambdajit::test
