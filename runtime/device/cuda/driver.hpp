// The CUDA driver API, loaded when first wanted. It is declared here so that building needs no toolkit.
#pragma once

#include <llvm/Support/Error.h>

#include <cstdint>

namespace lambdajit::cuda {

using Address = std::uint64_t;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Link = struct OpaqueLink*;

class DriverError : public llvm::ErrorInfo<DriverError> {
 public:
  static constexpr int out_of_memory = 2;
  static char ID;  // NOLINT(bugprone-dynamic-static-initializers): LLVM's way to name an error class.

  DriverError(const char* function, int code) : function(function), code(code) {}
  void log(llvm::raw_ostream& stream) const override;
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  const char* function;
  int code;
};

template <class... Parameters>
struct Entry {
  const char* name;
  int (*address)(Parameters...) = nullptr;

  llvm::Error operator()(Parameters... arguments) const {
    const int code = address(arguments...);
    return code == 0 ? llvm::Error::success() : llvm::make_error<DriverError>(name, code);
  }
};

// Holds nothing but entries, so that one loop can fill them in.
struct Driver {
  Entry<unsigned> init{"cuInit"};
  Entry<int*> version{"cuDriverGetVersion"};
  Entry<int, const char**> error_name{"cuGetErrorName"};
  Entry<int*> device_count{"cuDeviceGetCount"};
  Entry<int*, int> device{"cuDeviceGet"};
  Entry<char*, int, int> device_name{"cuDeviceGetName"};
  Entry<int*, int, int> device_attribute{"cuDeviceGetAttribute"};
  Entry<std::size_t*, int> total_memory{"cuDeviceTotalMem_v2"};
  Entry<Context*, int> retain_context{"cuDevicePrimaryCtxRetain"};
  Entry<int*> current_device{"cuCtxGetDevice"};
  Entry<Context> push_context{"cuCtxPushCurrent_v2"};
  Entry<Context*> pop_context{"cuCtxPopCurrent_v2"};

  Entry<Address*, std::size_t> allocate{"cuMemAlloc_v2"};
  Entry<Address> free{"cuMemFree_v2"};
  Entry<void**, std::size_t, unsigned> allocate_pinned{"cuMemHostAlloc"};
  Entry<void*> free_pinned{"cuMemFreeHost"};
  Entry<Address, const void*, std::size_t, Stream> upload{"cuMemcpyHtoDAsync_v2"};
  Entry<void*, Address, std::size_t, Stream> download{"cuMemcpyDtoHAsync_v2"};
  Entry<void*, Address, std::size_t> download_now{"cuMemcpyDtoH_v2"};
  Entry<Address, Address, std::size_t, Stream> copy{"cuMemcpyDtoDAsync_v2"};
  Entry<Address, unsigned char, std::size_t, Stream> fill{"cuMemsetD8Async"};
  Entry<unsigned, int*, void**, Address> pointer_attributes{"cuPointerGetAttributes"};

  Entry<Stream*, unsigned> create_stream{"cuStreamCreate"};
  Entry<Stream> synchronise{"cuStreamSynchronize"};
  Entry<Stream, Event, unsigned> wait_for_event{"cuStreamWaitEvent"};
  Entry<Event*, unsigned> create_event{"cuEventCreate"};
  Entry<Event, Stream> record_event{"cuEventRecord"};
  Entry<Event> await_event{"cuEventSynchronize"};

  Entry<unsigned, int*, void**, Link*> create_link{"cuLinkCreate_v2"};
  Entry<Link, int, void*, std::size_t, const char*, unsigned, int*, void**> add_to_link{"cuLinkAddData_v2"};
  Entry<Link, void**, std::size_t*> complete_link{"cuLinkComplete"};
  Entry<Link> destroy_link{"cuLinkDestroy"};
  Entry<Module*, const void*> load_module{"cuModuleLoadData"};
  Entry<Function*, Module, const char*> function{"cuModuleGetFunction"};
  Entry<Function, int> prefer_cache{"cuFuncSetCacheConfig"};
  Entry<Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, void**,
        void**>
      launch{"cuLaunchKernel"};
};

// On the compiler thread. Gives the driver's version, as in 12040 for CUDA 12.4.
llvm::Expected<int> start_driver();

// Takes the entries of a driver that the program has loaded, and gives whether there is one.
bool adopt_programs_driver();
bool is_driver_loaded();

// Once loaded.
const Driver& driver();

// Runs steps that give an `llvm::Error` in order, up to the first that fails.
template <class... Steps>
llvm::Error in_turn(Steps... steps) {
  llvm::Error error = llvm::Error::success();
  static_cast<void>((error || ... || bool(error = steps())));
  return error;
}

}  // namespace lambdajit::cuda
