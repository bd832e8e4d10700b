#include "tests/packaging/installed_test.hpp"

namespace lambdajit::test {
namespace {

using Driver = InstalledTest;

TEST_F(Driver, HelpListsItsOwnFlagsAndClangs) {
  EXPECT_THAT(shell("lambdajit++ --help").out,
              AllOf(HasSubstr("--stdpar=all "), HasSubstr("--loops "), HasSubstr("-fno-rtti")));
}

TEST_F(Driver, ItsFlagsWorkInResponseFiles) {
  build(R"sh(echo '#include <algorithm>
                   int main() { int v[] = {1, 2}; return std::count(v, v + 2, 2) - sizeof(NAME) + 7; }' >'a b.cpp'
             printf '\xEF\xBB\xBF--stdpar=all\r\n"a b.cpp" -DNAME=\\"$(true)\\"\r\n' >inner
             echo '-o app @inner' >outer
             lambdajit++ @outer)sh");
  EXPECT_EQ(calls().size(), 1);
}

TEST_F(Driver, MakesAPrecompiledHeaderAndAPartialLink) {
  build(R"(echo '#include <lambdajit/lambdajit.hpp>' >all.hpp
           lambdajit++ all.hpp -o all.pch
           lambdajit++ -r -include-pch all.pch work.cpp -o part.o
           lambdajit++ main.cpp part.o -o app)");
  expect_jit_code();
}

TEST_F(Driver, SaysWhyItCannotLinkStatically) {
  const Finished refused = shell("lambdajit++ -static *.cpp");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("--static-runtime"));
}

TEST_F(Driver, TheStaticRuntimeNeedsNoFileAndTakesACompilerBesideTheProgram) {
  build(R"(echo '#include <lambdajit/algorithms/fill.hpp>
                 int early[9]; int* filled = (lambdajit::fill_n(early, 0, 1), early);' >early.cpp
           lambdajit++ -O2 --static-runtime *.cpp -o app
           mv "$prefix/lib" "$prefix/gone")");
  EXPECT_THAT(shell("ldd app").out, Not(HasSubstr("lambdajit")));
  calls();
  EXPECT_THAT(events.at(events.size() - 3).reason, HasSubstr("the compiler is not installed"));
  EXPECT_EQ(events.at(events.size() - 3).device, "cpu");
  build(R"(cp -r "$prefix/gone/lambdajit" .)");
  EXPECT_THAT(calls(), testing::Contains("cpu jit").Times(2));
}

TEST_F(Driver, AWrongLambdaGetsOneShortError) {
  const Finished refused = shell(R"(echo '#include <lambdajit/lambdajit.hpp>
      void f(int* p) { lambdajit::transform(p, p + 9, p, [](char* text) { return *text; }); }
      void g(int* p) { lambdajit::count_if(p, p + 9, [](int, int) { return true; }); }' >wrong.cpp
      lambdajit++ -fsyntax-only wrong.cpp)");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("wrong.cpp:2"), HasSubstr("from 'int' to 'char *'"),
                                 HasSubstr("wrong.cpp:3"), HasSubstr("2 errors generated")));
  EXPECT_LT(std::ranges::count(refused.err, '\n'), 2 * 24) << refused.err;
}

}  // namespace
}  // namespace lambdajit::test
