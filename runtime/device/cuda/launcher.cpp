#include "runtime/device/cuda/launcher.hpp"

#include <cstring>

#include "runtime/model/knobs.hpp"

namespace lambdajit::cuda {

llvm::Error Launcher::operator()(const char* kernel, std::int64_t blocks, Launch launch,
                                 std::size_t shared_bytes) const {
  launch.arguments = words[offsetof(Launch, arguments) / 8];
  launch.counters = counters;
  std::memcpy(words.data(), &launch, sizeof launch);
  Address address = spill;
  void* parameter = words.data();
  if (8 * words.size() > most_parameter_bytes) {
    // From pageable memory, the driver has taken the bytes when this returns.
    if (llvm::Error error = driver().upload(spill, words.data(), 8 * words.size(), stream)) return error;
    parameter = &address;
  }
  Function& function = program.kernels[kernel];
  if (function == nullptr) {
    const std::string name = std::string("lambdajit_") + kernel;
    if (llvm::Error error = driver().function(&function, program.module, name.c_str())) return error;
  }
  if (cache != 0 || program.has_cache_preference) {
    program.has_cache_preference = true;
    if (llvm::Error error = driver().prefer_cache(function, std::max(cache - prefer_nothing, 0)))
      return error;
  }
  return driver().launch(function, blocks, 1, 1, program.shape.block, 1, 1, shared_bytes, stream, &parameter,
                         nullptr);
}

}  // namespace lambdajit::cuda
