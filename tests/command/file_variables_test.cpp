// Sharing a file's static variables with JIT code must not cost the program's own code its optimisations.
#include <gmock/gmock.h>

#include "tests/support/process.hpp"
#include "tests/support/temporary_folder.hpp"

namespace lambdajit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// `probe` gives a constant only if the optimiser knows that its pointer cannot lead to a variable, and that
// nothing writes `offsets`.
constexpr const char* source = R"(
#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <vector>
static int scale;
static bool is_doubled;
static thread_local int own;
static int offsets[] = {4700, 11};
static struct { int low, high; } bounds;
extern "C" int probe(int* out) {
  const int before = scale + own + bounds.high;
  *out = 0;
  return scale + own + bounds.high - before + offsets[0] + offsets[1];
}
int main(int count, char**) {
  std::vector<int> in(9999, 3), out(9999);
  for (int round = 0; round < 3; ++round) {
    scale = count + round;
    bounds.high = own = round;
    if (round == 1) is_doubled = true;
    lambdajit::transform(in.begin(), in.end(), out.begin(), [](int x) {
      return x * scale * (is_doubled ? 2 : 1) + offsets[x % 2] + bounds.high;
    });
    if (out != std::vector<int>(9999, 3 * (1 + round) * (round != 0 ? 2 : 1) + 11 + round)) return 1;
    lambdajit::for_each(std::execution::unseq, in.begin(), in.end(), [](int x) { own += x; });
    if (own != round + 3 * 9999) return 2;
  }
})";

TEST(FileVariables, AreOptimisedAsWithoutThePluginAndYetSharedWithJitCode) {
  const TemporaryFolder folder;
  const std::string app = folder / "app", file = folder / "app.cpp";
  write_file(file, source);
  const char* const driver = PREFIX "/bin/lambdajit++";
  const std::string code =
      run_process({driver, "-std=c++20", "-O2", "-S", "-emit-llvm", file, "-o", "-"}).out;
  const std::size_t probe = code.find(" @probe(");
  ASSERT_NE(probe, std::string::npos);
  EXPECT_THAT(code.substr(probe, code.find("\n}", probe) - probe), HasSubstr("ret i32 4711"));
  EXPECT_THAT(code, Not(HasSubstr("@lambdajit.pins")));

  ASSERT_EQ(run_process({driver, "-std=c++20", "-O2", file, "-o", app}).status, 0);
  for (const auto& [jit, kind] : {std::pair("LAMBDAJIT_JIT=always", "jit"), {"LAMBDAJIT_JIT=off", "built"}}) {
    const std::string trace = folder / kind;
    EXPECT_EQ(run_process({"env", jit, "LAMBDAJIT_DEVICE=cpu", "LAMBDAJIT_CACHE_SIZE=0",
                           "LAMBDAJIT_TRACE=" + trace, app})
                  .status,
              0);
    if (__builtin_cpu_supports("x86-64-v3"))
      EXPECT_THAT(read_file(trace), HasSubstr(std::string(R"("code":")") + kind));
  }
}

}  // namespace
}  // namespace lambdajit::test
