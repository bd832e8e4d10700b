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

std::string fewer_bytes(const Calls& calls) {
  return std::string("move fewer bytes: ") +
         (calls.leads_others ? "" : "put neighbouring calls in a lambdajit::region, ") +
         "discard temporaries, use narrower types";
}

std::string rate(double bytes_per_microsecond) {
  return llvm::formatv("{0:F1} GB/s", bytes_per_microsecond / 1000);
}

std::string less_arithmetic() {
  return "if last bits may change, build with -ffp-contract=fast -fno-math-errno -fveclib=libmvec; "
         "use float, fewer divisions and fewer branches, and capture values that do not change";
}

Advice advise_on_gpu(const Calls& calls) {
  if (calls.copied >= busy_link * calls.time) {
    return {"copies between host and GPU, at " + rate(calls.copied / calls.time),
            "put the loop around these calls in a lambdajit::region, so that the data stays on the GPU"};
  }
  if (calls.bytes_per_microsecond >= busy_gpu_memory) {
    return {"memory, at " + rate(calls.bytes_per_microsecond), fewer_bytes(calls)};
  }
  return {"arithmetic", less_arithmetic()};
}

Advice advise_on_cpu(const Calls& calls) {
  if (calls.footprint == 0)
    return {"not known, as the runtime did not learn its footprint",
            "if it is memory, " + fewer_bytes(calls) + "; if arithmetic, " + less_arithmetic()};
  const double attainable = copy_bandwidth(calls.footprint, calls.threads);
  const std::string rates =
      "it moves " + rate(calls.bytes_per_microsecond) + ", and a plain copy here " + rate(attainable);
  if (calls.bytes_per_microsecond >= saturating_share * attainable)
    return {"memory: " + rates, fewer_bytes(calls)};
  return {"arithmetic: " + rates, less_arithmetic()};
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
  Advice advice = calls.device == "cuda" ? advise_on_gpu(calls) : advise_on_cpu(calls);
  if (calls.device == "serial") {
    advice.remedy = "let it use more than one thread, by removing the cause above";
  } else if (calls.code == "aot") {
    advice.remedy =
        "let it run JIT code: remove the cause above, or if compiling came too late, run once "
        "with LAMBDAJIT_JIT=always to fill the cache";
  }
  return advice;
}

}  // namespace lambdajit::command
