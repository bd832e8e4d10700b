#include <gmock/gmock.h>

#include "tests/support/process.hpp"
#include "tests/support/temporary_folder.hpp"

namespace lambdajit::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// The lambdas reach the algorithm in another order than they were written in.
std::string diagnostics_with(const char* flag) {
  const TemporaryFolder folder;
  write_file(folder / "app.cpp", R"(#include <lambdajit/algorithms/for_each.hpp>
#include <cerrno>
int elsewhere(int);
template <class F> void apply(int* data, F function) { lambdajit::for_each(data, data + 100, function); }
void run(int* data) {
  const auto plain = [](int& x) { x *= 2; };
  const auto local = [](int& x) { x += errno; };
  apply(data, [](int& x) { x = elsewhere(x); });
  apply(data, local);
  apply(data, plain);
})");
  const char* const driver = PREFIX "/bin/lambdajit++";
  const Finished build = run_process({driver, "-O1", flag, "-c", folder / "app.cpp", "-o", folder / "app.o"});
  EXPECT_EQ(build.status, 0) << build.err;
  return build.err;
}

TEST(Remarks, SayWhatBecameOfEachLambda) {
  EXPECT_THAT(diagnostics_with("-Rpass=lambdajit"),
              AllOf(ContainsRegex(R"(app.cpp:6:22: remark: embedded[^;\]*instructions \[-Rpass=lambdajit\])"),
                    HasSubstr("app.cpp:7:22: remark: not embedded for the JIT, because it uses `errno`"),
                    ContainsRegex("app.cpp:8:15: remark: embedded[^\n]*it calls `elsewhere\\(int\\)`")));
}

TEST(Remarks, CanBeLimitedToWhatWasDeclined) {
  EXPECT_THAT(diagnostics_with("-Rpass-missed=lambdajit"),
              AllOf(HasSubstr("remark: not embedded"), Not(HasSubstr("remark: embedded"))));
}

TEST(Remarks, AppearOnlyWhenAskedFor) { EXPECT_EQ(diagnostics_with("-Rpass=no-such-pass"), ""); }

}  // namespace
}  // namespace lambdajit::test
