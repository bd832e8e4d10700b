#include "advice.hpp"

#include <llvm/Support/FormatVariadic.h>

#include "bandwidth.hpp"

namespace lambdajit::command {
namespace {

constexpr double shortest_shared_call = 10;  // Microseconds.
// A kernel's stores read their cache lines first, which a copy avoids, so it cannot reach the whole.
constexpr double saturating_share = 0.5;
// In bytes per microsecond: about half of PCIe 3, and half of the memory of the slowest supported GPU.
constexpr double busy_link = 6'000;
constexpr double busy_gpu_memory = 100'000;
// With fewer, a kernel that is slow may as well be waiting for scattered or fresh memory.
constexpr double instructions_for_a_byte = 3;

std::string fewer_bytes(const Calls& calls) {
  return calls.leads_others
             ? "discard its temporaries, or use narrower types"
             : "use narrower types or, if the calls next to it use the same arrays, a lambdajit::region";
}

bool is_arithmetic(const Calls& calls) {
  return calls.footprint > 0 && calls.instructions >= instructions_for_a_byte * calls.footprint;
}

std::string rate(double bytes_per_microsecond) {
  return llvm::formatv("{0:F1} GB/s", bytes_per_microsecond / 1000);
}

Advice advise_on_gpu(const Calls& calls) {
  if (calls.copied >= busy_link * calls.time) {
    return {"copies between host and GPU, at " + rate(calls.copied / calls.time),
            "put the loop around these calls in a lambdajit::region, so that the data stays on the GPU"};
  }
  if (calls.bytes_per_microsecond >= busy_gpu_memory) {
    return {"memory, at " + rate(calls.bytes_per_microsecond), fewer_bytes(calls)};
  }
  return {is_arithmetic(calls) ? "arithmetic" : ""};
}

Advice advise_on_cpu(const Calls& calls) {
  if (calls.footprint == 0) return {};
  const double attainable = copy_bandwidth(calls.footprint, calls.threads);
  const std::string rates =
      "it moves " + rate(calls.bytes_per_microsecond) + ", and a plain copy here " + rate(attainable);
  if (calls.bytes_per_microsecond >= saturating_share * attainable)
    return {"memory: " + rates, fewer_bytes(calls)};
  return {(is_arithmetic(calls) ? "arithmetic: " : "its own work or scattered accesses, not bandwidth: ") +
          rates};
}

}  // namespace

Advice advise(const Calls& calls) {
  if (calls.time < shortest_shared_call * double(calls.count)) {
    return {"the cost of a call, as each has little work (tracing adds most of the time shown)",
            "make fewer and larger calls, by moving the loop around them into the range"};
  }
  if (calls.warm == 0 && calls.code == "jit" && calls.device != "serial") {
    return {"compiling, which went on during every call", "run it again: the code is in the disk cache now"};
  }
  return calls.device == "cuda" ? advise_on_gpu(calls) : advise_on_cpu(calls);
}

}  // namespace lambdajit::command
