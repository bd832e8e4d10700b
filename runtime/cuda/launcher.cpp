#include "runtime/cuda/launcher.hpp"

#include <llvm/Support/MathExtras.h>

#include <cstring>

namespace lambdajit::cuda {
namespace {

// The threads that have work, counted as `Groups` does on the device.
std::int64_t busy_threads(std::int64_t begin, std::int64_t end, std::int64_t width) {
  const std::int64_t groups = std::max<std::int64_t>(end / width - (begin + width - 1) / width, 0);
  return std::max(groups, end - begin - groups * width);
}

}  // namespace

llvm::Error Launcher::operator()(const char* kernel, std::int64_t blocks, Launch launch,
                                 std::size_t shared_bytes) const {
  launch.arguments = words[offsetof(Launch, arguments) / 8];
  std::memcpy(words.data(), &launch, sizeof launch);
  Address address = spill;
  void* parameter = words.data();
  if (8 * words.size() > most_parameter_bytes) {
    // From pageable memory, the driver has taken the bytes when this returns.
    if (llvm::Error error = driver().upload(spill, words.data(), 8 * words.size(), stream)) return error;
    parameter = &address;
  }
  Function function = nullptr;
  if (llvm::Error error =
          driver().function(&function, program.module, (std::string("lambdajit_") + kernel).c_str())) {
    return error;
  }
  return driver().launch(function, blocks, 1, 1, block_threads, 1, 1, shared_bytes, stream, &parameter,
                         nullptr);
}

std::size_t Sequence::scratch_size() const {
  return shape.skeleton == lambdajit_reduce ? most_blocks * shape.value_size : 0;
}

llvm::Error Sequence::queue(const Launcher& launch, Address scratch, Address total_in,
                            Address total_out) const {
  const std::int64_t blocks = llvm::divideCeilSigned(busy_threads(begin, end, shape.width), block_threads);
  if (shape.skeleton == lambdajit_map) return launch("map", blocks, {begin, end});

  const std::int64_t partials = std::min(blocks, most_blocks);
  const std::size_t shared = block_warps * shape.value_size;
  return in_turn(
      [&] { return launch("reduce", partials, {.begin = begin, .end = end, .scratch = scratch}, shared); },
      [&] {
        return launch("finish", 1, {.end = partials, .from = total_in, .to = total_out, .scratch = scratch},
                      shared);
      });
}

}  // namespace lambdajit::cuda
