// The rules of the driver API, the deferral of queued work, injection and the environment variables.
#include <dirent.h>

#include <array>
#include <thread>

#include "fixture.hpp"

namespace simulated_cuda {
namespace {

using testing::ExitedWithCode;

class Driver : public Simulated {
 protected:
  static CUstream non_blocking_stream() {
    CUstream stream = nullptr;
    check(cuStreamCreate(&stream, 1));
    return stream;
  }

  static int* pinned(int value) {
    void* pointer = nullptr;
    check(cuMemHostAlloc(&pointer, sizeof value, 0));
    return new (pointer) int(value);
  }

  static int read_on(CUstream stream, CUdeviceptr address) {
    int value = 0;
    check(cuMemcpyDtoHAsync_v2(&value, address, sizeof value, stream));
    check(cuStreamSynchronize(stream));
    return value;
  }
};

TEST_F(Driver, CurrentContextBelongsToTheThread) {
  CUresult result = success;
  std::thread([&] { result = cuCtxSynchronize(); }).join();
  EXPECT_EQ(result, invalid_context);
  check(cuCtxPopCurrent_v2(nullptr));
  EXPECT_EQ(cuCtxSynchronize(), invalid_context);
  check(cuCtxPushCurrent_v2(context));
  check(cuDevicePrimaryCtxRelease_v2(0));
  EXPECT_EQ(cuCtxSynchronize(), context_is_destroyed);
}

TEST_F(Driver, IsUnusableAfterFork) {
  EXPECT_EXIT(_exit(cuCtxSynchronize()), ExitedWithCode(not_initialized), "");
}

TEST_F(Driver, DeviceMemoryIsGarbageThatTheHostCannotRead) {
  const CUdeviceptr address = allocate(4);
  EXPECT_LT(address, 1ULL << 47);
  EXPECT_NE(read_on(nullptr, address), 0);
  EXPECT_DEATH(_exit(*reinterpret_cast<volatile char*>(address) & 0), "");
}

TEST_F(Driver, ChecksRangesAndHandles) {
  const CUdeviceptr address = allocate(4);
  EXPECT_EQ(cuMemsetD8_v2(address, 0, 5), invalid_value);
  EXPECT_EQ(cuMemFree_v2(address + 1), invalid_value);
  check(cuMemFree_v2(address));
  EXPECT_EQ(cuMemFree_v2(address), invalid_value);
  CUstream stream = non_blocking_stream();
  check(cuStreamDestroy_v2(stream));
  EXPECT_EQ(cuStreamSynchronize(stream), invalid_handle);
}

TEST_F(Driver, DescribesPointers) {
  const auto describe = [](CUdeviceptr address) {
    std::array<uint64_t, 3> results{};
    int type_start_size[] = {2, 11, 12};
    void* values[] = {&results[0], &results[1], &results[2]};
    check(cuPointerGetAttributes(3, type_start_size, values, address));
    return results;
  };
  const CUdeviceptr address = allocate(100);
  EXPECT_EQ(describe(address + 99), (std::array<uint64_t, 3>{2, address, 100}));
  EXPECT_EQ(describe(reinterpret_cast<CUdeviceptr>(pinned(0)))[0], 1U);
  EXPECT_EQ(describe(reinterpret_cast<CUdeviceptr>(&address))[0], 0U);
}

TEST_F(Driver, ChecksLaunchLimits) {
  CUfunction bounded = load(kernel_ptx("", ".maxntid 64, 1, 1"));
  EXPECT_EQ(launch(bounded, 1, 64, 0ULL), success);
  EXPECT_EQ(launch(bounded, 1, 65, 0ULL), invalid_value);
  EXPECT_EQ(launch(bounded, 0, 1, 0ULL), invalid_value);
}

TEST_F(Driver, PinnedMemoryIsTouchedOnlyWhenTheCopyRuns) {
  CUstream stream = non_blocking_stream();
  const CUdeviceptr address = allocate(4);
  int* source = pinned(1);
  int* target = pinned(0);
  check(cuMemcpyHtoDAsync_v2(address, source, 4, stream));
  check(cuMemcpyDtoHAsync_v2(target, address, 4, stream));
  *source = 2;
  EXPECT_EQ(*target, 0);
  check(cuStreamSynchronize(stream));
  EXPECT_EQ(*target, 2);
}

TEST_F(Driver, OnlyAnEventOrdersTwoStreams) {
  CUstream producer = non_blocking_stream();
  CUstream consumer = non_blocking_stream();
  const CUdeviceptr address = allocate(4);
  CUevent event = nullptr;
  float milliseconds = -1;
  check(cuEventCreate(&event, 0));
  check(cuMemsetD8Async(address, 0, 4, producer));
  check(cuEventRecord(event, producer));
  check(cuMemsetD8Async(address, 1, 4, producer));
  EXPECT_NE(read_on(consumer, address), 0);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, event, event), not_ready);
  check(cuStreamWaitEvent(consumer, event, 0));
  EXPECT_EQ(read_on(consumer, address), 0);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, event, event), success);
}

TEST_F(Driver, DefaultStreamOrdersBlockingStreamsOnly) {
  CUstream blocking = nullptr;
  check(cuStreamCreate(&blocking, 0));
  const CUdeviceptr address = upload<int>({5});
  EXPECT_NE(read_on(non_blocking_stream(), address), 5);
  EXPECT_EQ(read_on(blocking, address), 5);
}

TEST_F(Driver, LinkedImageLoadsUnlessDamaged) {
  std::string caller = kernel_ptx("ld.global.u32 %r0, [answer]; st.u32 [%out], %r0;");
  caller.insert(ptx_header.size(), ".extern .global .u32 answer;");
  CUlinkState link = nullptr;
  check(cuLinkCreate_v2(0, nullptr, nullptr, &link));
  for (std::string source : {caller, ptx_header + ".visible .global .u32 answer = 42;"}) {
    check(cuLinkAddData_v2(link, 1, source.data(), source.size(), "", 0, nullptr, nullptr));
  }
  void* bytes = nullptr;
  size_t size = 0;
  check(cuLinkComplete(link, &bytes, &size));
  std::string image(static_cast<char*>(bytes), size);
  check(cuLinkDestroy(link));
  const CUdeviceptr out = allocate(4);
  check(launch(load(image), 1, 1, out));
  EXPECT_EQ(read_on(nullptr, out), 42);
  CUmodule module = nullptr;
  ++image[size / 2];
  EXPECT_EQ(cuModuleLoadData(&module, image.data()), invalid_image);
  EXPECT_EQ(cuModuleLoadData(&module, caller.data()), invalid_ptx);
}

TEST_F(Driver, InjectsIntoTheNthCallOrAll) {
  const long before = simulated_cuda_calls("cuCtxSynchronize");
  simulated_cuda_fail("cuCtxSynchronize", 2, 999);
  for (const int expected : {0, 999, 0}) EXPECT_EQ(cuCtxSynchronize(), expected);
  EXPECT_EQ(simulated_cuda_calls("cuCtxSynchronize"), before + 3);
  simulated_cuda_fail("cuMemFree_v2", 0, 999);
  for (const int expected : {999, 999}) EXPECT_EQ(cuMemFree_v2(0), expected);
  simulated_cuda_reset();
  EXPECT_EQ(cuMemFree_v2(0), success);
}

TEST_F(Driver, InjectedKernelFaultIsLateStickyAndHalfWay) {
  const CUdeviceptr counter = upload<int>({0});
  simulated_cuda_fail("kernel", 1, illegal_address);
  EXPECT_EQ(launch(load(kernel_ptx("st.u32 [%out], %ctaid.x;")), 10, 1, counter), success);
  EXPECT_EQ(cuCtxSynchronize(), illegal_address);
  EXPECT_EQ(cuMemFree_v2(counter), illegal_address);
  simulated_cuda_reset();
  EXPECT_EQ(read_on(nullptr, counter), 4);
}

TEST_F(Driver, RunsOutOfMemory) {
  size_t total = 0;
  check(cuMemGetInfo_v2(nullptr, &total));
  simulated_cuda_set_memory(1000);
  CUdeviceptr address = allocate(600);
  EXPECT_EQ(cuMemAlloc_v2(&address, 600), out_of_memory);
  simulated_cuda_set_memory(total);
}

TEST_F(Driver, ServesManyThreads) {
  const CUdeviceptr counter = upload<int>({0});
  CUfunction count = load(kernel_ptx("red.add.u32 [%out], 1;"));
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      check(cuCtxSetCurrent(context));
      for (int round = 0; round < 50; ++round) check(launch(count, 2, 10, counter) | cuCtxSynchronize());
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(read_on(nullptr, counter), 4000);
}

// Runs in a process of its own, and prints what it sees.
void report_settings(const std::string& directory) {
  setenv("SIMULATED_CUDA_DEVICES", "3", 1);
  setenv("SIMULATED_CUDA_VERSION", "12090", 1);
  setenv("SIMULATED_CUDA_CAPABILITY", "120", 1);
  setenv("SIMULATED_CUDA_MEMORY", "5000", 1);
  setenv("SIMULATED_CUDA_FAIL", "cuInit:1:100,cuCtxSynchronize:*:999", 1);
  setenv("SIMULATED_CUDA_PTX_DIR", directory.c_str(), 1);
  int devices = 0, version = 0, major = 0;
  size_t memory = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  const CUresult too_early = cuDeviceGetCount(&devices);
  const CUresult first_init = cuInit(0);
  check(cuInit(0));
  check(cuDeviceGetCount(&devices) | cuDriverGetVersion(&version) | cuDeviceGetAttribute(&major, 75, 2) |
        cuDeviceTotalMem_v2(&memory, 2) | cuDevicePrimaryCtxRetain(&context, 2));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoadData(&module, kernel_ptx("").c_str()));
  std::fprintf(stderr, "%d %d %d %d %d %zu %d", too_early, first_init, devices, version, major, memory,
               cuCtxSynchronize());
  DIR* listing = opendir(directory.c_str());
  while (const dirent* entry = listing != nullptr ? readdir(listing) : nullptr) {
    if (unlinkat(dirfd(listing), entry->d_name, 0) == 0) std::fprintf(stderr, " %s", entry->d_name);
  }
  _exit(rmdir(directory.c_str()));
}

TEST(Environment, SetsUpTheDriver) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(report_settings(testing::TempDir() + "simulated_ptx_" + std::to_string(getpid())),
              ExitedWithCode(0), "^3 100 3 12090 12 5000 999 [0-9a-f]{16}\\.ptx$");
}

}  // namespace
}  // namespace simulated_cuda
