// Programs that use CUDA themselves.
#include <cmath>

#include "gpu_test.hpp"

namespace lambdajit::test {
namespace {

class GpuBesideCuda : public GpuTest {
 protected:
  static constexpr int n = 1 << 16;
  static long sum_of(const int* first, int count = n) {
    return lambdajit::transform_reduce(par, first, first + count, 0L, std::plus(),
                                       [](int v) { return long{v}; });
  }
  // Long enough that a real GPU is still busy when the call begins.
  static void keep_busy(void* stream, const DeviceArray<char>& spare) {
    for (int k = 0; k < (is_simulated() ? 1 : 2000); ++k)
      call_driver("cuMemsetD8Async", spare.begin(), std::uint8_t{1}, std::size_t(spare.end() - spare.begin()),
                  stream);
  }

  const std::vector<int> values = seeded_values(n, 1, 9);
  const long sum = std::reduce(values.begin(), values.end(), 0L);
};

TEST_F(GpuBesideCuda, APointerMayLieOutsideItsAllocation) {
  const DeviceArray<int> data(values);
  for (const auto [before, after] : {std::pair(1, 0), {1, 1}, {3 * n, 5}}) {
    run_there([&] {
      const auto inside = [before, p = data.begin() - before, flags = std::array{0, 1}](int i) {
        return flags[unsigned(i - before) / n == 0] != 0 ? long{p[i]} : 0;
      };
      EXPECT_EQ(
          lambdajit::transform_reduce(par, Count(0), Count(before + n + after), 0L, std::plus(), inside),
          sum);
    });
  }
}

TEST_F(GpuBesideCuda, ACallWaitsForThePerThreadStream) {
  void* const per_thread = reinterpret_cast<void*>(2);
  const DeviceArray<int> data(values);
  const DeviceArray<char> spare(std::vector<char>(16 << 20));
  run_there([&] {
    EXPECT_EQ(sum_of(data.begin()), sum);
    keep_busy(per_thread, spare);
    call_driver("cuMemsetD8Async", data.begin(), std::uint8_t{0}, n * sizeof(int), per_thread);
    EXPECT_EQ(sum_of(data.begin()), 0);
  });
}

TEST_F(GpuBesideCuda, ACallWaitsForACopyIntoPinnedMemory) {
  const DeviceArray<int> data(values);
  const DeviceArray<char> spare(std::vector<char>(16 << 20));
  int* pinned = nullptr;
  call_driver("cuMemHostAlloc", &pinned, n * sizeof(int), 0U);
  std::fill_n(pinned, n, 0);
  run_there([&] {
    EXPECT_EQ(sum_of(pinned), 0);
    keep_busy(nullptr, spare);
    call_driver("cuMemcpyDtoHAsync_v2", pinned, data.begin(), n * sizeof(int), nullptr);
    EXPECT_EQ(sum_of(pinned), sum);
  });
  call_driver("cuMemFreeHost", pinned);
}

TEST_F(GpuBesideCuda, GpuMemoryNeedsNoSetting) {
  const DeviceArray<int> data(values);
  const int* const pointer = data.begin();
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(sum_of(data.begin()), sum);
    EXPECT_EQ(sum_of(values.data(), 4), sum_of(data.begin(), 4));
    EXPECT_EQ(lambdajit::count_if(Count(0), Count(n), [&](int i) { return pointer[i] == 1; }),
              std::ranges::count(values, 1));
  }
  EXPECT_THAT([&] { lambdajit::for_each(par, data.begin(), data.end(), [](int& v) { v = std::rand(); }); },
              ::testing::ThrowsMessage<error>(HasSubstr("uses GPU memory")));
}

TEST_F(GpuBesideCuda, AQuickCallOnManyElementsIsNotRunInline) {
  constexpr int count = 1024;
  const long sum = std::accumulate(values.begin(), values.begin() + count, 0L);
  const DeviceArray<int> data(values);
  for (int round = 0; round < 3; ++round) EXPECT_EQ(sum_of(values.data(), count), sum);
  EXPECT_EQ(sum_of(data.begin(), count), sum);
}

TEST_F(GpuBesideCuda, ALargeCallTakesNoShortCutOnTheHostBecauseItsSiteOnceDid) {
  const auto sort_and_find = [](int* first) {
    lambdajit::sort(par, first, first + n);
    return lambdajit::find_if(par, first, first + n, [](int v) { return v > 1; }) - first;
  };
  // First, because a simulated driver starts sooner than the runtime looks for one again.
  const DeviceArray<int> data(values);
  std::vector<int> on_host = values;
  for (int round = 0; round < 3; ++round)
    EXPECT_EQ(sort_and_find(on_host.data()), std::ranges::count(values, 1));
  EXPECT_EQ(sort_and_find(data.begin()), std::ranges::count(values, 1));
}

#ifdef HAS_LIBDEVICE
TEST_F(GpuBesideCuda, LibdeviceRoundsAsItDoesUnderNvcc) {
  const auto in = seeded_values(500, 1.0F, 1000.0F);
  std::vector<float> out(in.size());
  const std::string ptx = ptx_of([&] {
    lambdajit::transform(in.begin(), in.end(), out.begin(), [](float v) { return std::hypot(v, 3.0F); });
  });
  EXPECT_THAT(ptx, AllOf(HasSubstr("sqrt.rn"), Not(HasSubstr("sqrt.approx"))));
  for (std::size_t i = 0; i < in.size(); ++i) EXPECT_FLOAT_EQ(out[i], std::hypot(in[i], 3.0F));
}
#endif

class SimulatedBesideCuda : public GpuBesideCuda {
 protected:
  void SetUp() override {
    if (!is_simulated()) GTEST_SKIP() << "needs the simulated driver";
  }
  static long calls_of(const char* function) {
    return driver_function<long(const char*)>("simulated_cuda_calls")(function);
  }

  // In a process that has not started CUDA yet.
  static void with_driver(const char* variable, const char* value, const std::function<void()>& test) {
    EXPECT_EXIT((setenv(variable, value, 1), test(), std::exit(HasFailure() ? 1 : 0)),
                ::testing::ExitedWithCode(0), "");
  }

  // Repeats a call under `auto` until its reason has this text, or for long enough. A try on the GPU fails.
  template <class Function>
  void expect_refusal(const char* text, int count, Function function, jit_mode jit = jit_mode::always) {
    driver_function<void(const char*, int, int)>("simulated_cuda_fail")("cuLaunchKernel", 0, 719);
    std::vector<unsigned> data(count, 1);
    std::string reason;
    for (int calls = 0; calls < 200 && reason.find(text) == reason.npos; ++calls) {
      const auto call = [&] { lambdajit::for_each(data.begin(), data.end(), function); };
      reason = observe({.jit = jit, .threads = 1}, call).last_call().reason;
    }
    EXPECT_THAT(reason, HasSubstr(text));
    driver_function<void()>("simulated_cuda_reset")();
  }
  static auto churn_for(int rounds) {
    return [rounds = at_run_time(rounds)](unsigned& v) {
      for (int k = 0; k < rounds; ++k) v = (v ^ (v >> 7)) * 2654435761U + (v & 1 ? k : 3);
    };
  }
};

TEST_F(SimulatedBesideCuda, CallsGoOnAfterTheProgramResetsTheDevice) {
  run_there([&] { EXPECT_EQ(sum_of(values.data()), sum); });
  call_driver("cuDevicePrimaryCtxReset_v2", 0);
  run_there([&] { EXPECT_EQ(sum_of(values.data()), sum); });

  std::vector<int> kept = values;
  const auto add_one = [&] { lambdajit::for_each(kept.begin(), kept.end(), [](int& v) { ++v; }); };
  const Events events = observe(on_gpu(), [&] {
    lambdajit::region([&] {
      add_one();
      EXPECT_EQ(sum_of(kept.data()), sum + n);
      call_driver("cuDevicePrimaryCtxReset_v2", 0);
      add_one();
    });
  });
  EXPECT_EQ(events.count("replay"), 1);
  EXPECT_EQ(std::reduce(kept.begin(), kept.end(), 0L), sum + 2 * n);
}

TEST_F(SimulatedBesideCuda, ACallRunsOnTheCallersCurrentDevice) {
  with_driver("SIMULATED_CUDA_DEVICES", "2", [&] {
    for (const int device : {1, 0}) {
      const DeviceArray<int> data(values, device);
      EXPECT_THAT(run_there([&] { EXPECT_EQ(sum_of(data.begin()), sum); }).last_call().reason,
                  HasSubstr("device " + std::to_string(device)));
    }
  });
}

TEST_F(SimulatedBesideCuda, TheHostCanReachManagedMemory) {
  use_device(0);
  int* managed = nullptr;
  call_driver("cuMemAllocManaged", &managed, n * sizeof(int), 1U);
  std::ranges::copy(values, managed);
  EXPECT_EQ(run_there([&] { EXPECT_EQ(sum_of(managed), sum); }).count("copy"), 0);
  EXPECT_NE(observe({}, [&] { EXPECT_EQ(sum_of(managed), sum); }).last_call().device, "cuda");
  refusal([&] { lambdajit::transform(managed, managed + n - 1, managed + 1, [](int v) { return v + 1; }); });
  EXPECT_EQ(managed[n - 1], values[0] + n - 1);
  call_driver("cuMemFree_v2", managed);
}

TEST_F(SimulatedBesideCuda, AnExclusiveDeviceIsTakenOnlyWhenForced) {
  with_driver("SIMULATED_CUDA_COMPUTE_MODE", "3", [&] {
    expect_refusal("exclusive mode", 60'000, churn_for(3000));
    EXPECT_EQ(calls_of("cuDevicePrimaryCtxRetain"), 0);
    run_there([&] { EXPECT_EQ(sum_of(values.data()), sum); });
  });
}

TEST_F(SimulatedBesideCuda, ALongCallKeepsClearOfTheWatchdog) {
  with_driver("SIMULATED_CUDA_WATCHDOG", "1", [&] {
    run_there([&] { EXPECT_EQ(sum_of(values.data()), sum); });
    expect_refusal("watchdog", 2, churn_for(50'000'000));
  });
}

TEST_F(SimulatedBesideCuda, ExitWaitsForAModuleThatIsOnItsWay) {
  with_driver("UNUSED", "", [&] {
    run_there([&] { EXPECT_EQ(sum_of(values.data()), sum); });
    std::atexit([] { _exit(calls_of("cuModuleLoadData") == 2 ? 0 : 1); });
    std::vector<unsigned> data(4000, 1);
    const scope automatic({.threads = 1, .cache_size = 0, .record = true});
    for (int calls = 0; calls < 20'000; ++calls) {
      lambdajit::for_each(data.begin(), data.end(), churn_for(300));
      if (last_decision()->reason.find("GPU, as it is not ready yet") != std::string::npos) break;
    }
  });
}

TEST_F(SimulatedBesideCuda, LargeLocalArraysGoThereOnlyWhenForced) {
  const auto sieve = [size = at_run_time(4000U)](unsigned& v) {
    std::array<char, 4000> marks{};
    for (unsigned k = 0; k < 2000; ++k) marks[(v + k * k) % size] ^= 1;
    v += marks[v % size];
  };
  with_driver("UNUSED", "", [&] {
    expect_refusal("gigabytes", 20'000, sieve);
    std::vector<unsigned> few(8, 1);
    run_there([&] { lambdajit::for_each(few.begin(), few.end(), sieve); });
  });
}

}  // namespace
}  // namespace lambdajit::test
