// Settings from code. tests/process has those of the environment, and `configure`.
#include <thread>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

class Options : public RuntimeTest {
 protected:
  void negate() {
    lambdajit::for_each(in.begin(), in.end(), [](int& x) { x = -x; });
  }
};

auto throws_error(const std::string& part) { return ::testing::ThrowsMessage<error>(HasSubstr(part)); }

TEST_F(Options, AnInnerScopeChangesOnlyWhatItNamesAndOnlyWhileItLives) {
  const std::vector<Event> calls = observe(jit_on_cpu(), [&] {
                                     {
                                       const scope inner({.device = device::serial});
                                       negate();
                                     }
                                     negate();
                                   }).of("call");
  EXPECT_EQ(how(calls.at(0)), "serial jit");
  EXPECT_EQ(how(calls.at(1)), "cpu jit");
}

TEST_F(Options, AScopeBindsItsOwnThreadAlone) {
  const int first = in[0];
  EXPECT_EQ(observe(jit_on_cpu(), [&] { std::thread([&] { negate(); }).join(); }).count("call"), 0);
  EXPECT_EQ(in[0], -first);
}

TEST_F(Options, ABadValueIsAnErrorAndEntersNoScope) {
  const Events events = observe(jit_on_cpu(), [&] {
    EXPECT_THAT([] { const scope bad({.device = device::serial, .threads = 0}); },
                throws_error("LAMBDAJIT_THREADS=\"0\""));
    EXPECT_THAT([] { configure({.threads = -1}); }, throws_error("LAMBDAJIT_THREADS"));
    negate();
  });
  EXPECT_EQ(how(events.last_call()), "cpu jit");
}

TEST_F(Options, APathThatCannotBeWrittenIsAnError) {
  write_file(folder() / "file", "");
  EXPECT_THAT([&] { const scope bad({.trace = folder() / "file/trace"}); }, throws_error("LAMBDAJIT_TRACE"));
  EXPECT_THAT([&] { const scope bad({.dump = folder() / "file/dump"}); }, throws_error("LAMBDAJIT_DUMP"));
}

TEST_F(Options, AMissingGpuIsAnErrorBeforeAnyElementIsTouched) {
  const std::vector<int> before = in;
  const scope missing({.device = device::cuda, .cuda_index = 99});
  EXPECT_THAT([&] { negate(); }, throws_error("cuda"));
  EXPECT_THAT([&] { lambdajit::for_each(policy::par, in.begin(), in.end(), [](int& x) { ++x; }); },
              throws_error("cuda"));
  EXPECT_EQ(in, before);
}

}  // namespace
}  // namespace lambdajit::test
