// Callees in other files and libraries.
#include "tests/callees/elsewhere.hpp"

#include <dlfcn.h>

#include "tests/callees/callees_test.hpp"

namespace lambdajit::test {

int interposed(int value) { return value + 2; }

static int scale = 100;

namespace {

TEST_F(Callees, AnotherFileKeepsItsOwnStatics) {
  scale = at_run_time(1000);
  const auto both = [](int v) { return scaled_in_other_file(v) + scale; };
  expect_inlined(run(both));
  set_scale_of_other_file(-4);
  expect_inlined(run(both));
}

TEST_F(Callees, AnotherFilesMathsKeepsItsBits) {
  expect_inlined(run([](int v) { return rounded_twice(v * 0.37); }));
}

TEST_F(Callees, AHiddenDependenceIsFound) {
  static_assert(1001 % 7 == 0, "both runs start on the same ticket");
  expect_in_order(run([](int v) { return next_ticket(v); }), "tickets");
}

TEST_F(Callees, ASharedLibrary) {
  expect_inlined(run([](int v) { return doubled_in_library(v); }));
}

TEST_F(Callees, TheProgramsDefinitionWinsOverALibrarys) {
  ASSERT_EQ(calls_interposed(1), 30);
  expect_inlined(run([](int v) { return calls_interposed(v); }));
}

TEST_F(Callees, OneWithNoBitcodeIsCalledWhereItIsAndNamed) {
  expect_in_order(run([](int v) { return opted_out(v); }), "calls `lambdajit::test::opted_out`");
  int (*const pointer)(int) = at_run_time(&opted_out);
  expect_in_order(run([pointer](int v) { return pointer(v); }),
                  "calls `lambdajit::test::opted_out` through a pointer");
}

TEST_F(Callees, ALibraryLoadedInAnothersPlaceIsNotTakenForIt) {
  for (const char* path : {MODULE_2, MODULE_3, MODULE_2}) {
    void* library = dlopen(path, RTLD_NOW);
    ASSERT_NE(library, nullptr);
    const auto multiplied = reinterpret_cast<int (*)(int)>(dlsym(library, "multiplied"));
    expect_inlined(run([multiplied](int v) { return multiplied(v); }));
    dlclose(library);
  }
}

}  // namespace
}  // namespace lambdajit::test
