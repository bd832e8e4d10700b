#include "gpu.hpp"

#include <dlfcn.h>

#include <array>
#include <stdexcept>

namespace gpu {
namespace {

void* symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("there is no NVIDIA driver: libcuda.so.1 was not found");
  return dlsym(library, name);
}

template <class... Arguments>
int try_call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(symbol(name))(arguments...);
}

void call(const char* name, auto... arguments) {
  if (const int status = try_call(name, arguments...)) {
    const char* text = "unknown error";
    try_call("cuGetErrorString", status, &text);
    throw std::runtime_error(std::string(name) + " failed: " + (text != nullptr ? text : "unknown error"));
  }
}

}  // namespace

std::string start() {
  void* context = nullptr;
  std::array<char, 256> name{};
  call("cuInit", 0U);
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxSetCurrent", context);
  call("cuDeviceGetName", name.data(), int(name.size() - 1), 0);
  return name.data();
}

bool is_simulated() { return symbol("simulated_cuda_reset") != nullptr; }

Memory::Memory(std::size_t size) : size_(size) {
  if (size != 0) call("cuMemAlloc_v2", &address_, size);
}

Memory::~Memory() {
  if (size_ != 0) try_call("cuMemFree_v2", address_);
}

void Memory::upload(const void* from) const {
  if (size_ == 0) return;
  call("cuMemcpyHtoD_v2", address_, from, size_);
  call("cuCtxSynchronize");
}

void Memory::download(void* into, std::size_t size) const {
  if (size != 0) call("cuMemcpyDtoH_v2", into, address_, size);
}

}  // namespace gpu
