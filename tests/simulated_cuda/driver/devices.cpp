// The entry points for initialisation, error texts, devices and contexts.
#include <cstdio>

#include "driver/driver.hpp"
#include "ptx/thread.hpp"

using namespace simulated_cuda;

namespace {

struct ErrorText {
  int code;
  const char* name;
  const char* text;
};

// Also the codes that only an injection produces.
constexpr ErrorText error_texts[] = {
    {0, "CUDA_SUCCESS", "no error"},
    {1, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {3, "CUDA_ERROR_NOT_INITIALIZED", "the driver is not initialised"},
    {4, "CUDA_ERROR_DEINITIALIZED", "the driver is shutting down"},
    {34, "CUDA_ERROR_STUB_LIBRARY", "the driver is a stub"},
    {46, "CUDA_ERROR_DEVICE_UNAVAILABLE", "the device is busy"},
    {100, "CUDA_ERROR_NO_DEVICE", "there is no device"},
    {101, "CUDA_ERROR_INVALID_DEVICE", "no such device"},
    {200, "CUDA_ERROR_INVALID_IMAGE", "the module image is damaged"},
    {201, "CUDA_ERROR_INVALID_CONTEXT", "no valid context"},
    {209, "CUDA_ERROR_NO_BINARY_FOR_GPU", "the image is for another device"},
    {214, "CUDA_ERROR_ECC_UNCORRECTABLE", "uncorrectable memory error"},
    {218, "CUDA_ERROR_INVALID_PTX", "the PTX was rejected"},
    {221, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "there is no PTX compiler"},
    {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is newer than the driver"},
    {304, "CUDA_ERROR_OPERATING_SYSTEM", "a system call failed"},
    {400, "CUDA_ERROR_INVALID_HANDLE", "invalid handle"},
    {500, "CUDA_ERROR_NOT_FOUND", "no such symbol"},
    {600, "CUDA_ERROR_NOT_READY", "the work has not finished"},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS", "a kernel made an illegal memory access"},
    {701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "the launch needs too many resources"},
    {702, "CUDA_ERROR_LAUNCH_TIMEOUT", "a kernel did not finish"},
    {709, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "the context was destroyed"},
    {710, "CUDA_ERROR_ASSERT", "an assertion failed in a kernel"},
    {714, "CUDA_ERROR_HARDWARE_STACK_ERROR", "a kernel damaged its stack"},
    {715, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "a kernel ran an illegal instruction"},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS", "a kernel made a misaligned access"},
    {717, "CUDA_ERROR_INVALID_ADDRESS_SPACE", "a kernel used the wrong address space"},
    {718, "CUDA_ERROR_INVALID_PC", "a kernel jumped to an invalid address"},
    {719, "CUDA_ERROR_LAUNCH_FAILED", "a kernel failed"},
    {800, "CUDA_ERROR_NOT_PERMITTED", "not permitted"},
    {801, "CUDA_ERROR_NOT_SUPPORTED", "not supported"},
    {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "the driver and the kernel module differ"},
    {999, "CUDA_ERROR_UNKNOWN", "unknown error"},
};

void describe_error(CUresult code, const char** out, const char* ErrorText::* field) {
  put(out, nullptr);
  for (const ErrorText& error : error_texts) {
    if (error.code == code) *out = error.*field;
  }
  require(*out != nullptr);
}

int device_attribute(int attribute, CUdevice device) {
  switch (attribute) {
    case 1:                                                        // MAX_THREADS_PER_BLOCK
    case 2:                                                        // MAX_BLOCK_DIM_X
    case 3: return max_block_threads;                              // MAX_BLOCK_DIM_Y
    case 4: return max_block[2];                                   // MAX_BLOCK_DIM_Z
    case 5:                                                        // MAX_GRID_DIM_X
    case 6:                                                        // MAX_GRID_DIM_Y
    case 7: return max_grid[attribute - 5];                        // MAX_GRID_DIM_Z
    case 8:                                                        // MAX_SHARED_MEMORY_PER_BLOCK
    case 81:                                                       // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
    case 97: return max_shared_bytes;                              // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    case 9:                                                        // TOTAL_CONSTANT_MEMORY
    case 12:                                                       // MAX_REGISTERS_PER_BLOCK
    case 82: return 65536;                                         // MAX_REGISTERS_PER_MULTIPROCESSOR
    case 10: return warp_size;                                     // WARP_SIZE
    case 13:                                                       // CLOCK_RATE
    case 36: return 1'000'000;                                     // MEMORY_CLOCK_RATE
    case 16: return multiprocessors;                               // MULTIPROCESSOR_COUNT
    case 17: return driver().settings->has_watchdog;               // KERNEL_EXEC_TIMEOUT
    case 20: return driver().settings->compute_mode;               // COMPUTE_MODE
    case 19:                                                       // CAN_MAP_HOST_MEMORY
    case 41: return 1;                                             // UNIFIED_ADDRESSING
    case 33: return device;                                        // PCI_BUS_ID
    case 37: return 64;                                            // GLOBAL_MEMORY_BUS_WIDTH
    case 38: return 1 << 20;                                       // L2_CACHE_SIZE
    case 39: return 2048;                                          // MAX_THREADS_PER_MULTIPROCESSOR
    case 40: return 2;                                             // ASYNC_ENGINE_COUNT
    case 75: return driver().settings->capability / 10;            // COMPUTE_CAPABILITY_MAJOR
    case 76: return driver().settings->capability % 10;            // COMPUTE_CAPABILITY_MINOR
    case 106: return 32;                                           // MAX_BLOCKS_PER_MULTIPROCESSOR
    default: require(attribute > 0 && attribute < 148); return 0;  // A feature that the device lacks.
  }
}

CUcontext handle_of(Context* context) { return reinterpret_cast<CUcontext>(context); }

Context* context_from(CUcontext handle) {
  for (const auto& context : driver().contexts) {
    if (handle_of(context.get()) == handle) return context.get();
  }
  throw Error{invalid_context, {}};
}

void destroy_contents(Context& primary) {
  for (const auto& context : driver().contexts) context->drain();
  primary.sticky_error = success;
  primary.is_active = false;
  driver().handles.remove_all(primary);
  address_space().release_all(primary.device);
}

void push(Context* context) {
  ContextStack& stack = context_stack();
  require(stack.depth < std::size(stack.contexts), out_of_memory);
  stack.contexts[stack.depth++] = context;
}

}  // namespace

CUresult cuInit(unsigned flags) {
  return enter(__func__, Needs::nothing, [&] {
    Driver& state = driver();
    require(flags == 0);
    require(!state.forked, not_initialized);
    require(state.settings->devices > 0, no_device);
    address_space();
    for (int device = state.contexts.size(); device < state.settings->devices; ++device) {
      state.contexts.push_back(std::make_unique<Context>(device));
    }
    state.initialized = true;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return enter(__func__, Needs::nothing,
               [&] { put(version, driver().settings.value_or(Settings::from_environment()).version); });
}

CUresult cuGetErrorName(CUresult code, const char** name) {
  return enter(__func__, Needs::nothing, [&] { describe_error(code, name, &ErrorText::name); });
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return enter(__func__, Needs::nothing, [&] { describe_error(code, text, &ErrorText::text); });
}

CUresult cuDeviceGetCount(int* count) {
  return enter(__func__, Needs::init, [&] { put(count, driver().contexts.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return enter(__func__, Needs::init, [&] { put(device, driver().context_of(ordinal).device); });
}

CUresult cuDeviceGetName(char* name, int capacity, CUdevice device) {
  return enter(__func__, Needs::init, [&] {
    require(name != nullptr && capacity > 0);
    std::snprintf(name, capacity, "Simulated CUDA device %d", driver().context_of(device).device);
  });
}

CUresult cuDeviceGetAttribute(int* value, int attribute, CUdevice device) {
  return enter(__func__, Needs::init,
               [&] { put(value, device_attribute(attribute, driver().context_of(device).device)); });
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  return enter(__func__, Needs::init, [&] {
    driver().context_of(device);
    put(bytes, driver().memory());
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return enter(__func__, Needs::init, [&] {
    Context& primary = driver().context_of(device);
    put(context, handle_of(&primary));
    ++primary.retained;
    primary.is_active = true;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return enter(__func__, Needs::init, [&] {
    Context& primary = driver().context_of(device);
    require(primary.retained > 0, invalid_context);
    if (--primary.retained == 0) destroy_contents(primary);
  });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return enter(__func__, Needs::init, [&] { destroy_contents(driver().context_of(device)); });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return enter(__func__, Needs::init, [&] { push(context_from(context)); });
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  return enter(__func__, Needs::init, [&] {
    ContextStack& stack = context_stack();
    require(stack.depth > 0, invalid_context);
    if (context != nullptr) *context = handle_of(stack.top());
    --stack.depth;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return enter(__func__, Needs::init, [&] { put(context, handle_of(context_stack().top())); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return enter(__func__, Needs::context, [&] { put(device, current_context().device); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return enter(__func__, Needs::init, [&] {
    Context* replacement = context != nullptr ? context_from(context) : nullptr;
    if (context_stack().depth > 0) --context_stack().depth;
    if (replacement != nullptr) push(replacement);
  });
}
