// The trace, the log of calls, warnings and dumps.
#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

using Report = RuntimeTest;
using ::testing::EndsWith;

std::string printed_by(const std::function<void()>& code) {
  ::testing::internal::CaptureStderr();
  code();
  return ::testing::internal::GetCapturedStderr();
}

TEST_F(Report, ACallNamesItsSiteAndItsLambda) {
  const int line = __LINE__;
  const auto increment = [](int& x) { ++x; };
  const auto call = [&] { lambdajit::for_each(in.begin(), in.end(), increment); };
  const Events events = observe(jit_on_cpu(), call);
  EXPECT_THAT(events.last_call().lambda, EndsWith("report_test.cpp:" + std::to_string(line + 1)));
  EXPECT_THAT(events.last_call().site, EndsWith("report_test.cpp:" + std::to_string(line + 2)));
  EXPECT_EQ(events.last_call().n, n);
  EXPECT_EQ(events.of("compile").at(0).site, events.last_call().site);
  EXPECT_EQ(events.of("compile").at(0).device, "cpu");
}

TEST_F(Report, AWrappedLambdaIsNamedRatherThanItsWrapper) {
  const auto for_all = [&](const auto& body) {
    lambdajit::for_each(in.begin(), in.end(), [=](int& x) { body(x); });
  };
  const int line = __LINE__;
  const Events events = observe(jit_on_cpu(), [&] { for_all([](int& x) { x += 2; }); });
  EXPECT_THAT(events.last_call().lambda, EndsWith("report_test.cpp:" + std::to_string(line + 1)));
}

TEST_F(Report, AFileNameStaysText) {
  const auto where = detail::site::here("a \"b\"\\{0}%s\n\xff.cpp", 7);
  const Events events =
      observe({}, [&] { lambdajit::for_each(in.begin(), in.begin() + 1, [](int& x) { x = 0; }, where); });
  EXPECT_EQ(events.last_call().site, "a \"b\"\\{0}%s\n\uFFFD.cpp:7");
}

TEST_F(Report, EverySmallCallIsTracedEvenOnceItRunsInline) {
  const auto calls = [&] {
    for (int k = 0; k < 10; ++k) lambdajit::for_each(in.begin(), in.begin() + 4, [](int& x) { x ^= 1; });
  };
  calls();
  EXPECT_EQ(observe({}, calls).count("call"), 10);
}

TEST_F(Report, NothingIsPrintedUnlessAskedFor) {
  const auto run = [&](options given) { transform(given, [](int x) { return x * 5; }); };
  EXPECT_EQ(printed_by([&] { run(jit_on_cpu()); }), "");
  options logged = jit_on_cpu();
  logged.log = log_mode::calls;
  EXPECT_THAT(
      printed_by([&] { run(logged); }),
      ::testing::MatchesRegex("lambdajit: .*hpp:[0-9]+: n=2000 cpu jit .* proven independent[^\n]*\n"));
}

TEST_F(Report, ACallThatCannotGoToTheForcedDeviceWarnsOnce) {
  const std::string printed = printed_by([&] {
    observe(jit_on_cpu(), [&] {
      for (int k = 0; k < 3; ++k) lambdajit::transform(&in[0], &in[n - 1], &in[1], [](int x) { return x; });
    });
  });
  EXPECT_EQ(in.back(), in.front());
  EXPECT_EQ(std::ranges::count(printed, '\n'), 1) << printed;
  EXPECT_THAT(printed, AllOf(HasSubstr("warning"), HasSubstr("element i writes what element i+1 reads")));
}

TEST_F(Report, ADumpHasTheIrAndTheAssembly) {
  options given = jit_on_cpu();
  given.dump = folder() / "made/on/demand";
  transform(given, [salt = at_run_time(123456789)](int x) { return x ^ salt; });
  std::map<std::string, std::string> texts;
  for (const std::string& path : files_in(*given.dump)) {
    if (path.ends_with(".passes")) {
      for (const std::string& after : files_in(path))
        texts[after.substr(after.rfind('/') + 4)] = read_file(after);
    } else {
      texts[path.substr(path.find('.', path.rfind('-')))] = read_file(path);
    }
  }
  EXPECT_THAT(texts["embed-tables.ll"], AllOf(HasSubstr("xor"), Not(HasSubstr("123456789"))));
  EXPECT_THAT(texts["substitute-slots.ll"], HasSubstr("123456789"));
  EXPECT_THAT(texts[".embedded.ll"], AllOf(HasSubstr("xor"), Not(HasSubstr("123456789"))));
  EXPECT_THAT(texts[".ll"], HasSubstr("123456789"));
  EXPECT_THAT(texts[".s"], HasSubstr("123456789"));
}

}  // namespace
}  // namespace lambdajit::test
