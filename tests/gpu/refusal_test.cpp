// What stays on the CPU although the GPU is forced, and what is an error.
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cfenv>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

class GpuRefusal : public GpuTest {
 protected:
  // Checks the result too.
  template <class Function>
  std::string reason_for(Function function) {
    const std::string reason =
        refusal([&] { lambdajit::transform(par, in.begin(), in.end(), out.begin(), function); });
    for (std::size_t i = 0; i < in.size(); ++i) EXPECT_EQ(out[i], function(in[i]));
    return reason;
  }
  const std::vector<int> in = seeded_values<int>(1200, 0, 9);
  std::vector<int> out = std::vector<int>(1200);
};

template <std::size_t... K>
auto sum_of_tables(const std::vector<std::vector<int>>& tables, std::index_sequence<K...>) {
  return [pointers = std::array{tables[K].data()...}](int k) { return (pointers[K][k & 7] + ...); };
}

TEST_F(GpuRefusal, MoreThan64Arrays) {
  const std::vector<std::vector<int>> tables(63, in);
  EXPECT_THAT(reason_for(sum_of_tables(tables, std::make_index_sequence<63>())),
              HasSubstr("more than 64 arrays"));
  const auto fewer = sum_of_tables(tables, std::make_index_sequence<61>());
  run_there([&] { lambdajit::transform(par, in.begin(), in.end(), out.begin(), fewer); });
  EXPECT_EQ(out.back(), fewer(in.back()));
}

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

TEST_F(GpuRefusal, EachCauseIsNamed) {
  EXPECT_THAT(reason_for([](int v) { return std::snprintf(nullptr, 0, "%d", v); }),
              HasSubstr("not on the GPU, as an element calls `snprintf`"));
  EXPECT_THAT(reason_for([](int v) { return int(at_run_time(v) + 1); }), HasSubstr("inline assembly"));
  EXPECT_THAT(reason_for([](int v) {
                std::vector<int> own(v + 1);
                std::iota(own.begin(), own.end(), 0);
                return own[v / 2];
              }),
              HasSubstr("not on the GPU"));
  EXPECT_THAT(reason_for([](int v) { return int(v * 1.7L); }), HasSubstr("long double"));
  EXPECT_THAT(reason_for([](int v) { return fibonacci(v); }), HasSubstr("recursive"));
  EXPECT_THAT(reason_for([table = in.data()](int v) { return table[int(float(v) * 1.5F)]; }),
              HasSubstr("not on the GPU"));
  const int* const first = in.data();
  const std::vector<const int* const*> pointers(10, &first);
  EXPECT_THAT(reason_for([&](int v) { return **pointers[v]; }),
              HasSubstr("pointer that it finds in the data"));
}

TEST_F(GpuRefusal, ARoundingModeThatIsNotTheDefault) {
  std::fesetround(FE_UPWARD);
  const std::string reason = reason_for([](int v) { return int(float(v) / 3 * 1e8F); });
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(reason, HasSubstr("rounding"));
}

TEST_F(GpuRefusal, AThrowThatNoStepReachesIsNoObstacle) {
  run_there(
      [&] { lambdajit::transform(Count(0), Count(1200), out.begin(), [&](int i) { return in.at(i); }); });
  EXPECT_EQ(out, in);
}

TEST_F(GpuRefusal, AFailedAssertIsReportedAsOnTheHost) {
  const auto check_below = [&](int limit) {
    lambdajit::transform(in.begin(), in.end(), out.begin(), [limit](int v) {
      assert(v < limit && "too large");
      return v;
    });
  };
  run_there([&] { check_below(10); });
  EXPECT_EXIT(run_there([&] { check_below(9); }), ::testing::KilledBySignal(SIGABRT),
              "refusal_test.cpp:[0-9]+: .*Assertion `v < limit && \"too large\"' failed");
}

// In a process that has not started CUDA yet.
[[noreturn]] void print_error(const char* variable, const char* value, int index = 0) {
  setenv(variable, value, 1);
  std::vector<int> untouched(10);
  try {
    const scope forced({.device = device::cuda, .cuda_index = index});
    lambdajit::fill(untouched.begin(), untouched.end(), 1);
  } catch (const error& failure) {
    std::fputs(failure.what(), stderr);
  }
  std::exit(untouched[0]);
}

TEST_F(SimulatedGpuTest, AnUnusableGpuIsAnErrorThatSaysWhy) {
  const auto ok = ::testing::ExitedWithCode(0);
  EXPECT_EXIT(print_error("SIMULATED_CUDA_VERSION", "10020"), ok, "driver is too old: it supports CUDA 10.2");
  EXPECT_EXIT(print_error("SIMULATED_CUDA_DEVICES", "0"), ok, "found no device");
  EXPECT_EXIT(print_error("SIMULATED_CUDA_DEVICES", "2", 2), ok, "cuda:2 .* no device 2: .* found 2");
  EXPECT_EXIT(print_error("SIMULATED_CUDA_CAPABILITY", "61"), ok, "compute capability 6.1");
}

TEST_F(GpuTest, AMissingDriverIsAnErrorThatSaysSo) {
  const char* path = std::getenv("LD_LIBRARY_PATH");
  const std::string saved = path != nullptr ? path : "";
  const bool is_child = ::testing::internal::InDeathTestChild();
  if (!is_child && (!is_simulated() || access("/dev/nvidiactl", F_OK) == 0))
    GTEST_SKIP() << "there is a real driver";
  unsetenv("LD_LIBRARY_PATH");
  EXPECT_EXIT(print_error("UNUSED", ""), ::testing::ExitedWithCode(0), "no NVIDIA driver was found");
  setenv("LD_LIBRARY_PATH", saved.c_str(), 1);
}

TEST_F(SimulatedGpuTest, AForkedChildMakesNoDriverCalls) {
  std::vector<int> values(2000);
  const auto fill = [&] { lambdajit::fill(values.begin(), values.end(), 3); };
  run_there(fill);
  const long pushes = calls_of("cuCtxPushCurrent");
  const pid_t child = fork();
  if (child == 0) {
    const scope forced(on_gpu());
    const bool refused = ::testing::Value(fill, ::testing::ThrowsMessage<error>(HasSubstr("forked child")));
    _exit(refused && calls_of("cuCtxPushCurrent") == pushes ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace lambdajit::test
