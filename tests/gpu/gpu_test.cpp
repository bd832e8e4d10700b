#include "gpu_test.hpp"

namespace lambdajit::test {

void use_device(int device) {
  void* context = nullptr;
  call_driver("cuInit", 0U);
  call_driver("cuDevicePrimaryCtxRetain", &context, device);
  call_driver("cuCtxSetCurrent", context);
}

std::int64_t bytes_copied(const Events& events, const std::string& direction) {
  std::int64_t bytes = 0;
  for (const Event& copy : events.of("copy")) bytes += copy.name == direction ? copy.bytes : 0;
  return bytes;
}

Events GpuTest::run_there(const std::function<void()>& code, options given) {
  Events events = observe(std::move(given), code);
  EXPECT_GT(events.count("call"), 0);
  for (const Event& call : events.of("call")) {
    if (call.n > 3) EXPECT_EQ(call.device + " " + call.code, "cuda jit") << call;
  }
  return events;
}

std::string GpuTest::refusal(const std::function<void()>& code, options given) {
  const Event call = observe(std::move(given), code).last_call();
  EXPECT_NE(call.device, "cuda") << call;
  return call.reason;
}

std::string GpuTest::ptx_of(const std::function<void()>& code) {
  const TemporaryFolder dump;
  options given = on_gpu();
  given.dump = dump.path();
  run_there(code, given);
  std::string ptx;
  for (const std::string& file : files_in(dump.path())) ptx = file.ends_with(".ptx") ? read_file(file) : ptx;
  return ptx;
}

simulated_cuda_counts GpuTest::counts_of(const std::function<void()>& code, const char* kernel) {
  const auto count = driver_function<decltype(simulated_cuda_count)>("simulated_cuda_count");
  simulated_cuda_counts counts{};
  if (count != nullptr)
    count(kernel != nullptr ? ("lambdajit_" + std::string(kernel)).c_str() : nullptr, &counts);
  run_there(code);
  if (count != nullptr) count(nullptr, nullptr);
  return counts;
}

void SimulatedGpuTest::SetUp() {
  if (!is_simulated()) GTEST_SKIP() << "needs the simulated driver";
}

void SimulatedGpuTest::TearDown() {
  if (!is_simulated()) return;
  driver_function<void()>("simulated_cuda_reset")();
  set_memory(std::size_t{2} << 30);
}

void SimulatedGpuTest::fail(const char* function, int nth, int code) {
  driver_function<void(const char*, int, int)>("simulated_cuda_fail")(function, nth, code);
}

void SimulatedGpuTest::set_memory(std::size_t bytes) {
  driver_function<void(std::size_t)>("simulated_cuda_set_memory")(bytes);
}

void SimulatedGpuTest::shrink_to(std::size_t bytes) {
  constexpr int out_of_memory = 2;
  std::vector<char> large(64 << 20);
  run_there([&] { lambdajit::fill(large.begin(), large.begin() + 8, 1); });  // Starts the device.
  fail("cuMemAlloc", 0, out_of_memory);
  refusal([&] { lambdajit::fill(large.begin(), large.end(), 1); });
  driver_function<void()>("simulated_cuda_reset")();
  set_memory(bytes);
}

long SimulatedGpuTest::calls_of(const char* function) {
  return driver_function<long(const char*)>("simulated_cuda_calls")(function);
}

DeviceBytes::DeviceBytes(const void* contents, std::size_t size, int device) : size_(size) {
  use_device(device);
  call_driver("cuMemAlloc_v2", &address_, size);
  call_driver("cuMemcpyHtoD_v2", address_, contents, size);
}

DeviceBytes::~DeviceBytes() { call_driver("cuMemFree_v2", address_); }

void DeviceBytes::fetch(void* into) const { call_driver("cuMemcpyDtoH_v2", into, address_, size_); }

}  // namespace lambdajit::test
