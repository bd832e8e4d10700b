// As much of CUDA 13's runtime API as `<<<>>>` and CUB need, on top of the simulated driver, which
// NVIDIA's own runtime does not accept. Give it to nvcc with `-arch=compute_75 --no-compress -cudart none`.
// It serves one host thread and the first device, on the context that the program has made current.
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "api.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chose the names.

// As in the toolkit's headers, as far as they are used here.
using cudaError_t = int;
enum : cudaError_t { cudaSuccess, cudaErrorNotSupported = 801 };
enum cudaMemcpyKind {
  cudaMemcpyHostToDevice = 1,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};

struct dim3 {
  unsigned x, y, z;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  CUstream stream;
};

struct cudaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion;
};

namespace {

struct Module {
  std::string ptx;
  CUmodule loaded = nullptr;
};

struct Kernel {
  Module* module;
  const char* name;
};

// By the address of its stub on the host. Static constructors fill it.
std::map<const void*, Kernel>& kernels() {
  static std::map<const void*, Kernel> registered;
  return registered;
}

cudaLaunchConfig_t pushed;
cudaError_t last_error = cudaSuccess;

// The two APIs number their errors, and a device's attributes, alike.
cudaError_t note(CUresult result) { return result != 0 ? last_error = result : cudaSuccess; }

CUresult find_function(const void* stub, CUfunction* function) {
  const auto [module, name] = kernels().at(stub);
  if (module->loaded == nullptr) {
    char log[1024] = "";
    int options[] = {5, 6};  // The error log and its size.
    void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
    if (const CUresult result =
            cuModuleLoadDataEx(&module->loaded, module->ptx.c_str(), 2, options, values)) {
      std::fprintf(stderr, "%s\n", log);
      return result;
    }
  }
  return cuModuleGetFunction(function, module->loaded, name);
}

}  // namespace

extern "C" {

void* __cudaRegisterFatBinary(void* wrapper) {
  struct Header {
    std::uint64_t magic_and_version, size;
  };
  const Header* header = static_cast<const Header**>(wrapper)[1];
  std::string_view image(reinterpret_cast<const char*>(header + 1), header->size);
  image.remove_prefix(image.find(".version"));
  return new Module{std::string(image)};
}

void __cudaRegisterFunction(Module* module, const void* stub, char*, const char* name) {
  kernels()[stub] = {module, name};
}

// The host never asks for a device variable, and modules last until exit.
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream stream) {
  pushed = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  *grid = pushed.gridDim;
  *block = pushed.blockDim;
  *shared_bytes = pushed.dynamicSmemBytes;
  *static_cast<CUstream*>(stream) = pushed.stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* stub, void** arguments) {
  CUfunction function = nullptr;
  if (const CUresult result = find_function(stub, &function)) return note(result);
  const dim3 grid = launch->gridDim, block = launch->blockDim;
  return note(cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                             launch->dynamicSmemBytes, launch->stream, arguments, nullptr));
}

cudaError_t __cudaGetKernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               CUstream stream) {
  const cudaLaunchConfig_t launch{grid, block, shared_bytes, stream};
  return cudaLaunchKernelExC(&launch, stub, arguments);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub) {
  CUfunction function = nullptr;
  if (const CUresult result = find_function(stub, &function)) return note(result);
  *attributes = {};
  cuFuncGetAttribute(&attributes->maxThreadsPerBlock, 0, function);
  cuFuncGetAttribute(&attributes->ptxVersion, 5, function);
  return note(cuFuncGetAttribute(&attributes->binaryVersion, 6, function));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int, size_t,
                                                                   unsigned) {
  *blocks = 2;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) { return note(cuDeviceGetCount(count)); }
cudaError_t cudaGetDevice(int* device) { return note(cuDeviceGet(device, 0)); }
cudaError_t cudaSetDevice(int device) { return note(device == 0 ? cudaSuccess : cudaErrorNotSupported); }
cudaError_t cudaDeviceGetAttribute(int* value, int attribute, int device) {
  return note(cuDeviceGetAttribute(value, attribute, device));
}

cudaError_t cudaMalloc(void** memory, size_t size) {
  return note(cuMemAlloc_v2(reinterpret_cast<CUdeviceptr*>(memory), size));
}
cudaError_t cudaHostAlloc(void** memory, size_t size, unsigned flags) {
  return note(cuMemHostAlloc(memory, size, flags));
}
cudaError_t cudaMemsetAsync(void* memory, int byte, size_t size, CUstream stream) {
  return note(cuMemsetD8Async(CUdeviceptr(memory), byte, size, stream));
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, CUstream stream) {
  switch (kind) {
    case cudaMemcpyHostToDevice: return note(cuMemcpyHtoDAsync_v2(CUdeviceptr(to), from, size, stream));
    case cudaMemcpyDeviceToHost: return note(cuMemcpyDtoHAsync_v2(to, CUdeviceptr(from), size, stream));
    case cudaMemcpyDeviceToDevice:
      return note(cuMemcpyDtoDAsync_v2(CUdeviceptr(to), CUdeviceptr(from), size, stream));
    default: return note(cudaErrorNotSupported);
  }
}
cudaError_t cudaStreamSynchronize(CUstream) { return note(cuCtxSynchronize()); }

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t error) {
  const char* name = nullptr;
  return cuGetErrorName(error, &name) == 0 ? name : "unknown error";
}
const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

}  // extern "C"

// NOLINTEND(bugprone-reserved-identifier)
