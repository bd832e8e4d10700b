// Runs code with the GPU forced, on a real driver or the simulated one.
#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <execution>
#include <lambdajit/lambdajit.hpp>
#include <numeric>

#include "tests/simulated_cuda/control.h"
#include "tests/support/inputs.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {

using Count = CountingIterator<int>;
using std::execution::par;
using ::testing::HasSubstr;
using ::testing::Not;

inline options on_gpu() { return {.device = device::cuda, .jit = jit_mode::always}; }

// Null if the driver lacks it.
template <class Signature>
Signature* driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? reinterpret_cast<Signature*>(dlsym(library, name)) : nullptr;
}

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  ASSERT_EQ(driver_function<int(Arguments...)>(name)(arguments...), 0) << name;
}

// As `cudaSetDevice` does.
void use_device(int device);

inline bool is_simulated() { return driver_function<void()>("simulated_cuda_reset") != nullptr; }

// `direction` is "to device" or "to host".
std::int64_t bytes_copied(const Events& events, const std::string& direction);

class GpuTest : public TracedTest {
 protected:
  GpuTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  // Expects every call to run on the GPU.
  Events run_there(const std::function<void()>& code, options given = on_gpu());
  // Expects the last call to run elsewhere, and gives its reason.
  std::string refusal(const std::function<void()>& code, options given = on_gpu());
  // Of the last kernel that `code` compiles.
  std::string ptx_of(const std::function<void()>& code);
  // Of the kernels by this name, or of all, while `code` runs on the GPU. A real driver counts nothing.
  simulated_cuda_counts counts_of(const std::function<void()>& code, const char* kernel = nullptr);
};

// For tests that inject faults.
class SimulatedGpuTest : public GpuTest {
 protected:
  void SetUp() override;
  void TearDown() override;
  static void fail(const char* function, int nth, int code);
  static void set_memory(std::size_t bytes);
  // Leaves the pool empty, whatever earlier tests put there.
  void shrink_to(std::size_t bytes);
  static long calls_of(const char* function);
};

// Memory from the driver, as cuBLAS or MPI would hand it over.
class DeviceBytes {
 public:
  DeviceBytes(const void* contents, std::size_t size, int device);
  ~DeviceBytes();
  DeviceBytes(const DeviceBytes&) = delete;
  DeviceBytes& operator=(const DeviceBytes&) = delete;

 protected:
  void fetch(void* into) const;
  void* address_ = nullptr;
  std::size_t size_;
};

template <class T>
struct DeviceArray : DeviceBytes {
  explicit DeviceArray(const std::vector<T>& values, int device = 0)
      : DeviceBytes(values.data(), values.size() * sizeof(T), device) {}
  T* begin() const { return static_cast<T*>(address_); }
  T* end() const { return begin() + size_ / sizeof(T); }
  std::vector<T> values() const {
    std::vector<T> fetched(size_ / sizeof(T));
    fetch(fetched.data());
    return fetched;
  }
};

}  // namespace lambdajit::test
