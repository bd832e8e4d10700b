// A fresh context for each test, with short ways to load PTX, move arrays and launch.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "api.hpp"
#include "control.h"
#include "error.hpp"

namespace simulated_cuda {

// Calls that only prepare a test go through this.
inline void check(CUresult result) {
  if (result != success) throw std::runtime_error("the driver returned " + std::to_string(result));
}

inline const std::string ptx_header = ".version 8.8\n.target sm_100\n.address_size 64\n";

// A kernel "k" with registers declared and its one parameter in %out.
inline std::string kernel_ptx(const std::string& body, const std::string& bounds = "") {
  return ptx_header + ".visible .entry k(.param .u64 out) " + bounds +
         "{ .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<4>; .reg .b64 %d<4>, %out;"
         "ld.param.u64 %out, [out];\n" +
         body + "\n}";
}

class Simulated : public testing::Test {
 protected:
  void SetUp() override {
    setenv("SIMULATED_CUDA_CAPABILITY", "100", 1);
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
  }

  void TearDown() override {
    simulated_cuda_reset();
    cuCtxSetCurrent(nullptr);
    cuDevicePrimaryCtxRelease_v2(0);
  }

  static CUfunction load(const std::string& image, const char* name = "k") {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    check(cuModuleLoadData(&module, image.c_str()));
    check(cuModuleGetFunction(&function, module, name));
    return function;
  }

  static CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr address = 0;
    check(cuMemAlloc_v2(&address, bytes));
    return address;
  }

  template <typename T>
  static CUdeviceptr upload(const std::vector<T>& values) {
    const CUdeviceptr address = allocate(values.size() * sizeof(T));
    check(cuMemcpyHtoD_v2(address, values.data(), values.size() * sizeof(T)));
    return address;
  }

  template <typename T>
  static std::vector<T> download(CUdeviceptr address, size_t count) {
    std::vector<T> values(count);
    check(cuMemcpyDtoH_v2(values.data(), address, count * sizeof(T)));
    return values;
  }

  template <typename... Arguments>
  static CUresult launch(CUfunction function, unsigned blocks, unsigned threads, Arguments... arguments) {
    void* parameters[] = {&arguments...};
    return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, nullptr, parameters, nullptr);
  }

  CUcontext context = nullptr;
};

}  // namespace simulated_cuda
