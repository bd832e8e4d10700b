// The flag and the pragmas as a user meets them. The fuzzer checks the many shapes of loops.
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/process.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

class PlainLoops : public ::testing::Test {
 protected:
  Finished compile(const std::string& name, const std::string& source, std::vector<std::string> words) const {
    write_file(folder / name, source);
    words.insert(words.begin(), PREFIX "/bin/lambdajit++");
    words.insert(words.end(), {folder / name, "-o", folder / "app"});
    return run_process(words);
  }

  // Gives the line and the device of each loop that came to the runtime. The program checks its own results.
  std::vector<std::string> run(const std::vector<std::string>& flags) const {
    const Finished built = compile("app.c", program, flags);
    EXPECT_EQ(built.status, 0) << built.err;
    EXPECT_EQ(run_process({folder / "app"},
                          {{"LAMBDAJIT_DEVICE", "cpu"}, {"LAMBDAJIT_TRACE", folder / "trace.json"}})
                  .status,
              0);
    std::vector<std::string> found;
    if (!std::filesystem::exists(folder / "trace.json")) return found;
    for (const Event& call : read_trace(folder / "trace.json").of("call"))
      found.push_back(call.site.substr(call.site.rfind(':') + 1) + " " + call.device);
    return found;
  }

  // It is both C and C++.
  static constexpr const char* program = R"(double a[100000], b[100000];
int main(int argc, char** argv) {
  const int n = 99999 + argc;
  double sum = 0;
  for (int i = 0; i < n; ++i) a[i] = i % 4;
#pragma lambdajit loop
  for (int i = 0; i < n; ++i) b[i] = 2 * a[i];
#pragma lambdajit loop off
  for (int i = 0; i < n; ++i) b[i] += 1;
#pragma lambdajit loop par
  for (int i = 0; i < n; ++i) sum += b[i];
  return sum != 400000;
})";
  const TemporaryFolder folder;
};

TEST_F(PlainLoops, TheFlagTakesAllThatNoPragmaForbidsInCAndInCxx) {
  for (const char* language : {"c", "c++"})
    EXPECT_THAT(run({"-O2", "--loops", "-x", language}), testing::ElementsAre("5 cpu", "7 cpu", "11 cpu"));
}

TEST_F(PlainLoops, WithoutTheFlagOnlyAPragmaTakesOne) {
  EXPECT_THAT(run({"-O2", "-x", "c"}), testing::ElementsAre("7 cpu", "11 cpu"));
}

TEST_F(PlainLoops, AnUnoptimisedBuildTakesNone) {
  EXPECT_THAT(run({"-O0", "--loops", "-x", "c"}), testing::IsEmpty());
}

TEST_F(PlainLoops, OneThatWasShortIsTakenAgainWhenItsInnerLoopHasGrown) {
  const Finished built = compile("app.c", R"(unsigned state[100];
__attribute__((noinline)) void stir(int n, int rounds) {
#pragma lambdajit loop
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < rounds; ++k) state[i] = state[i] * state[i] + k;
}
int main(int argc, char** argv) {
  for (int k = 0; k < 3000; ++k) stir(99 + argc, argc);
  for (int k = 0; k < 1100; ++k) stir(98 + argc, 500 * argc);
  return state[0] != state[98] || state[0] == state[99];
})",
                                 {"-O2", "-x", "c"});
  ASSERT_EQ(built.status, 0) << built.err;
  EXPECT_EQ(run_process({folder / "app"}, {{"LAMBDAJIT_TRACE", folder / "trace.json"}}).status, 0);
  EXPECT_EQ(read_trace(folder / "trace.json").last_call().n, 99);
}

TEST_F(PlainLoops, RemarksSayWhatWasDoneOrWhyNot) {
  const Finished built = compile("app.cpp", R"(void show(int);
void f(int* p, int n) {
  for (int i = 0; i < n; ++i) p[i] *= 3;
  for (int i = 0; i < n; ++i) show(p[i]);
}
extern unsigned state;
void g(char* p, int n) {
  for (int i = 0; i < n; ++i) p[i] = char(state = state * 5 + 1);
})",
                                 {"-O2", "--loops", "-c", "-Rpass=lambdajit", "-Rpass-missed=lambdajit"});
  EXPECT_THAT(
      built.err,
      testing::AllOf(
          testing::HasSubstr("app.cpp:3:3: remark: loop taken over"),
          testing::HasSubstr("app.cpp:4:3: remark: loop left alone, because it calls `show`"),
          testing::HasSubstr("app.cpp:8:3: remark: loop left alone, because its steps hand `state` on")));
}

}  // namespace
}  // namespace lambdajit::test
