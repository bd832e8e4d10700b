#include <gmock/gmock.h>

#include <lambdajit/lambdajit.hpp>
#include <thread>

#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using ::testing::HasSubstr;

class Decisions : public TracedTest {
 protected:
  void TearDown() override { set_log_handler({}); }
  void make_independent_call(int n) {
    for_each(values.begin(), values.begin() + n, [](int& x) { ++x; });
  }
  void make_dependent_call() {
    for_each(values.begin() + 1, values.end(), [](int& x) { x += (&x)[-1] / 2; });
  }
  static options quiet_jit() {
    options given = jit_on_cpu();
    given.cache_size = 0;
    return given;
  }

  std::vector<int> values = std::vector<int>(5000);
};

TEST_F(Decisions, TheLastIsWhatTheTraceSays) {
  const scope recording({.record = true});
  const Event traced = observe(jit_on_cpu(), [&] { make_independent_call(4000); }).last_call();
  const decision last = last_decision().value();
  EXPECT_EQ(last.site, traced.site);
  EXPECT_EQ(last.lambda, traced.lambda);
  EXPECT_EQ(last.reason, traced.reason);
  EXPECT_EQ(last.details, traced.args.at("details"));
  EXPECT_EQ(last.elements, 4000);
  EXPECT_EQ(last.device, device::cpu);
  EXPECT_EQ(last.threads, 4);
  EXPECT_TRUE(last.jit);
  EXPECT_GT(last.time.count(), 0);
}

TEST_F(Decisions, ACallThatWouldRunInlineIsRecordedToo) {
  for (int k = 0; k < 100; ++k) make_independent_call(8);
  const scope recording({.cache_size = 0, .record = true});
  for (int n = 1; n < 8; ++n) {
    make_independent_call(n);
    EXPECT_EQ(last_decision().value().elements, n);
  }
}

TEST_F(Decisions, EachThreadHasItsOwn) {
  const scope recording({.cache_size = 0, .record = true});
  make_independent_call(3);
  std::thread([&] {
    const scope own({.cache_size = 0, .record = true});
    EXPECT_FALSE(last_decision());
    make_independent_call(5);
    EXPECT_EQ(last_decision().value().elements, 5);
  }).join();
  EXPECT_EQ(last_decision().value().elements, 3);
}

TEST_F(Decisions, AskingWithoutRecordingIsAnError) {
  EXPECT_THAT([] { last_decision(); }, ::testing::ThrowsMessage<error>(HasSubstr("`record`")));
}

TEST_F(Decisions, AHandlerTakesThePlaceOfStderr) {
  std::vector<std::pair<log_level, std::string>> lines;
  set_log_handler([&](log_level level, std::string_view line) { lines.emplace_back(level, line); });
  const scope forced(quiet_jit()), logging({.log = log_mode::calls});
  ::testing::internal::CaptureStderr();
  make_dependent_call();
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(lines, ::testing::ElementsAre(::testing::Pair(log_level::info, HasSubstr("n=4999 serial")),
                                            ::testing::Pair(log_level::warning, HasSubstr("not cpu"))));

  set_log_handler({});
  ::testing::internal::CaptureStderr();
  make_independent_call(7);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("n=7"));
}

TEST_F(Decisions, AHandlerMayCallAlgorithmsAndRemoveItself) {
  auto count = std::make_shared<int>(0);
  set_log_handler([this, count](log_level, std::string_view) {
    make_independent_call(2);
    set_log_handler({});
    ++*count;
  });
  const scope logging({.cache_size = 0, .log = log_mode::calls});
  make_independent_call(2);
  EXPECT_EQ(*count, 1);
  EXPECT_EQ(count.use_count(), 1);
  EXPECT_EQ(values[0], 2);
}

TEST_F(Decisions, TheTraceIsWholeAfterEveryCall) {
  const scope tracing({.cache_size = 0, .trace = folder() / "live.json"});
  for (int calls = 1; calls < 4; ++calls) {
    make_independent_call(calls);
    EXPECT_EQ(read_trace(folder() / "live.json").count("call"), calls);
  }
}

}  // namespace
}  // namespace lambdajit::test
