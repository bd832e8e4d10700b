// What the plugin does to the code that runs a piece of a call before any other is ready.
#include <gmock/gmock.h>

#include "tests/support/process.hpp"
#include "tests/support/temporary_folder.hpp"

namespace lambdajit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Runs the program on threads in its own code, and gives the IR of its first piece.
std::string piece_of(const std::string& source, const char* relocation = "-fPIE") {
  const TemporaryFolder folder;
  const std::string app = folder / "app", file = folder / "app.cpp";
  write_file(file, "#include <lambdajit/algorithms/transform.hpp>\n#include <vector>\n" + source);
  const char* const driver = PREFIX "/bin/lambdajit++";
  EXPECT_EQ(run_process({driver, "-O2", "--levels=none", file, "-o", app}).status, 0);
  EXPECT_EQ(run_process({"env", "LAMBDAJIT_JIT=off", "LAMBDAJIT_DEVICE=cpu", app}).status, 0);
  const std::string code =
      run_process({driver, "-O2", "--levels=none", relocation, "-S", "-emit-llvm", file, "-o", "-"}).out;
  for (std::size_t at = code.find("\ndefine "); at != std::string::npos;
       at = code.find("\ndefine ", at + 1)) {
    if (code.find("6detail9run_piece", at) < code.find('(', at))
      return code.substr(at, code.find("\n}", at) - at);
  }
  ADD_FAILURE() << "there is no piece";
  return {};
}

TEST(OwnCode, StoresOfBytesDoNotKeepALoopFromVectors) {
  EXPECT_THAT(piece_of(R"(
struct Shift { char* unused; char by; char operator()(char x) { return x + by; } };
int main(int count, char**) {
  std::vector<char> text(9999, 'a');
  lambdajit::transform(text.begin(), text.end(), text.begin(), Shift{nullptr, char(count)});
  return text != std::vector<char>(9999, 'b');
})"),
              testing::AllOf(HasSubstr("(ptr noalias"), HasSubstr("add <16 x i8>")));
}

TEST(OwnCode, ACallableMayLeaveAPointerToItself) {
  EXPECT_THAT(piece_of(R"(
int* first_seen;
struct Count {
  int calls = 0;
  int operator()(int) { if (!first_seen) first_seen = &calls; ++*first_seen; return calls; }
};
int main() {
  std::vector<int> ranks(99999);
  lambdajit::transform(ranks.begin(), ranks.end(), ranks.begin(), Count());
  return ranks.back() != 99999;
})"),
              Not(HasSubstr("(ptr noalias")));
}

TEST(OwnCode, InlinesTheSmallOverridesOfItsFileAndCallsTheOthers) {
  const std::string piece = piece_of(R"(
struct Rule { virtual int of(int) const = 0; };
struct Scale : Rule { int of(int x) const override { return x * 4711; } };
struct Apart : Rule { [[gnu::noinline]] int of(int x) const override { return x + 815; } };
int main() {
  const Scale scale;
  const Apart apart;
  std::vector<const Rule*> rules;
  for (int k = 0; k < 9999; ++k) rules.push_back(k % 3 ? static_cast<const Rule*>(&scale) : &apart);
  std::vector<int> got(rules.size());
  lambdajit::transform(rules.begin(), rules.end(), got.begin(), [x = int(got.size())](const Rule* rule) { return rule->of(x); });
  for (int k = 0; k < 9999; ++k) if (got[k] != (k % 3 ? 9999 * 4711 : 9999 + 815)) return 1;
})");
  EXPECT_THAT(piece, testing::AllOf(HasSubstr(", 4711"), Not(HasSubstr(", 815"))));
}

TEST(OwnCode, CallsAFunctionThatAnotherLibraryCouldReplace) {
  const std::string source = R"(
int scale(int x) { return x * 4711; }
int (*volatile chosen)(int) = scale;
int main() {
  std::vector<int> values(9999, 1);
  lambdajit::transform(values.begin(), values.end(), values.begin(), [f = chosen](int x) { return f(x); });
  return values != std::vector<int>(9999, 4711);
})";
  EXPECT_THAT(piece_of(source), HasSubstr("4711"));
  EXPECT_THAT(piece_of(source, "-fPIC"), Not(HasSubstr("4711")));
}

}  // namespace
}  // namespace lambdajit::test
