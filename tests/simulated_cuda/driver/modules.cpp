// The entry points that link and load PTX and launch its kernels.
#include <cstring>

#include "driver/driver.hpp"
#include "driver/image.hpp"
#include "ptx/thread.hpp"

using namespace simulated_cuda;

namespace {

constexpr int input_ptx = 1;
constexpr int option_wall_time = 2;
constexpr int option_info_log = 3;
constexpr int option_error_log = 5;
constexpr int option_limit = 36;

// A buffer among the JIT options. The option after it has its size, and gets back the length used.
class Log {
 public:
  Log() = default;
  Log(int buffer_option, unsigned count, const int* options, void** values) {
    for (unsigned index = 0; index < count; ++index) {
      if (options[index] == buffer_option) buffer_ = static_cast<char*>(values[index]);
      if (options[index] == buffer_option + 1) length_ = &values[index];
    }
    if (length_ != nullptr) capacity_ = static_cast<unsigned>(reinterpret_cast<uintptr_t>(*length_));
  }

  void write(std::string_view text) const {
    if (buffer_ == nullptr || capacity_ == 0) return;
    const size_t length = text.copy(buffer_, capacity_ - 1);
    buffer_[length] = '\0';
    *length_ = reinterpret_cast<void*>(length);
  }

  bool is_given() const { return buffer_ != nullptr; }

 private:
  char* buffer_ = nullptr;
  void** length_ = nullptr;
  size_t capacity_ = 0;
};

// Returns the error log.
Log take_options(unsigned count, const int* options, void** values) {
  require(count == 0 || (options != nullptr && values != nullptr));
  for (unsigned index = 0; index < count; ++index) {
    require(options[index] >= 0 && options[index] < option_limit);
    if (options[index] == option_wall_time) values[index] = nullptr;
  }
  Log(option_info_log, count, options, values).write("");
  const Log errors(option_error_log, count, options, values);
  errors.write("");
  return errors;
}

struct Link {
  Log errors;
  std::vector<std::string> sources;
  std::string image;
};

struct LoadedModule {
  std::unique_ptr<Module> code;
  std::map<const Function*, CUfunction> kernels;
};

std::unique_ptr<Module> compile(std::vector<std::string> sources, Externals externals, const Log& errors) {
  const Settings& settings = *driver().settings;
  for (const std::string& source : sources) save_ptx(source, settings.ptx_directory);
  try {
    return load_module(std::move(sources), {settings.version, settings.capability, current_context().device},
                       externals);
  } catch (const Error& error) {
    errors.write("simulated PTX compiler: " + error.cause);
    throw;
  }
}

void load(CUmodule* module, const void* image, const Log& errors) {
  require(image != nullptr);
  const auto loaded = std::make_shared<LoadedModule>();
  loaded->code = compile(unwrap_image(static_cast<const char*>(image), driver().settings->capability),
                         Externals::must_resolve, errors);
  driver().handles.add(module, loaded, current_context());
}

int function_attribute(const Function& kernel, int attribute) {
  switch (attribute) {
    case 0: return kernel.max_threads;                      // MAX_THREADS_PER_BLOCK
    case 1: return kernel.shared_bytes;                     // SHARED_SIZE_BYTES
    case 3: return kernel.frame_bytes;                      // LOCAL_SIZE_BYTES
    case 4: return 32;                                      // NUM_REGS
    case 5: return kernel.module->target;                   // PTX_VERSION
    case 6: return driver().settings->capability;           // BINARY_VERSION
    case 8: return max_shared_bytes - kernel.shared_bytes;  // MAX_DYNAMIC_SHARED_SIZE_BYTES
    default: require(attribute >= 0 && attribute < 16); return 0;
  }
}

void check_limits(const Launch& launch) {
  const Function& kernel = *launch.kernel;
  for (int axis = 0; axis < 3; ++axis) {
    require(launch.grid[axis] >= 1 && launch.grid[axis] <= max_grid[axis]);
    require(launch.block[axis] >= 1 && launch.block[axis] <= max_block[axis]);
  }
  require(volume(launch.block) <= kernel.max_threads);
  require(kernel.required_block == Extent{} || kernel.required_block == launch.block);
  require(launch.dynamic_shared_bytes <= max_shared_bytes - kernel.shared_bytes);
}

std::vector<unsigned char> gather_parameters(const Function& kernel, void* const* values) {
  std::vector<unsigned char> bytes(kernel.parameter_bytes, garbage_byte);
  for (const Slice& parameter : kernel.parameters) {
    require(values != nullptr && *values != nullptr);
    std::memcpy(bytes.data() + parameter.offset, *values++, parameter.size);
  }
  return bytes;
}

}  // namespace

CUresult cuLinkCreate_v2(unsigned option_count, int* options, void** values, CUlinkState* link) {
  return enter(__func__, Needs::context, [&] {
    const auto created = std::make_shared<Link>();
    created->errors = take_options(option_count, options, values);
    driver().handles.add(link, created, current_context());
  });
}

CUresult cuLinkAddData_v2(CUlinkState link, int input_type, void* data, size_t size, const char*,
                          unsigned option_count, int* options, void** values) {
  return enter(__func__, Needs::context, [&] {
    const auto state = driver().handles.get<Link>(link);
    const Log errors = take_options(option_count, options, values);
    require(data != nullptr && size != 0 && state->image.empty());
    require(input_type == input_ptx, not_supported);
    const auto* text = static_cast<const char*>(data);
    const std::string source(text, strnlen(text, size));
    compile({source}, Externals::may_dangle, errors.is_given() ? errors : state->errors);
    state->sources.push_back(source);
  });
}

CUresult cuLinkComplete(CUlinkState link, void** cubin, size_t* size) {
  return enter(__func__, Needs::context, [&] {
    const auto state = driver().handles.get<Link>(link);
    require(!state->sources.empty());
    compile(state->sources, Externals::must_resolve, state->errors);
    state->image = wrap_image(state->sources, driver().settings->capability);
    put(cubin, state->image.data());
    if (size != nullptr) *size = state->image.size() + 1;
  });
}

CUresult cuLinkDestroy(CUlinkState link) {
  return enter(__func__, Needs::init, [&] { driver().handles.remove(link); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return enter(__func__, Needs::context, [&] { load(module, image, {}); });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned option_count, int* options,
                            void** values) {
  return enter(__func__, Needs::context,
               [&] { load(module, image, take_options(option_count, options, values)); });
}

CUresult cuModuleUnload(CUmodule module) {
  return enter(__func__, Needs::context, [&] {
    Handles& handles = driver().handles;
    handles.owner(module).synchronize_all();
    for (const auto& [kernel, handle] : handles.get<LoadedModule>(module)->kernels) handles.remove(handle);
    handles.remove(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return enter(__func__, Needs::context, [&] {
    require(name != nullptr);
    const auto loaded = driver().handles.get<LoadedModule>(module);
    for (const auto& candidate : loaded->code->functions) {
      if (!candidate->is_kernel || candidate->name != name) continue;
      CUfunction& handle = loaded->kernels[candidate.get()];
      if (handle == nullptr) {
        driver().handles.add(&handle, std::shared_ptr<Function>(loaded, candidate.get()),
                             driver().handles.owner(module));
      }
      return put(function, handle);
    }
    throw Error{not_found, {}};
  });
}

CUresult cuFuncGetAttribute(int* value, int attribute, CUfunction function) {
  return enter(__func__, Needs::context,
               [&] { put(value, function_attribute(*driver().handles.get<Function>(function), attribute)); });
}

// There are no caches to configure.
CUresult cuFuncSetCacheConfig(CUfunction function, int preference) {
  return enter(__func__, Needs::context, [&] {
    driver().handles.get<Function>(function);
    require(preference >= 0 && preference <= 3);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return enter(__func__, Needs::context, [&] {
    Context& context = current_context();
    require(&driver().handles.owner(function) == &context, invalid_handle);
    require(extra == nullptr, parameters != nullptr ? invalid_value : not_supported);
    context.stream(stream);
    const Function& kernel = *driver().handles.get<Function>(function);
    Launch launch{&kernel,
                  {grid_x, grid_y, grid_z},
                  {block_x, block_y, block_z},
                  shared_bytes,
                  gather_parameters(kernel, parameters),
                  context.device};
    check_limits(launch);
    launch.injected_fault = driver().injections.count_call("kernel");
    launch.seed = driver().injections.calls("kernel");
    if (driver().counted_kernel.empty() || driver().counted_kernel == kernel.name)
      launch.counts = driver().counts;
    context.enqueue(stream, [launch = std::move(launch)]() mutable { run_kernel(launch); });
  });
}
