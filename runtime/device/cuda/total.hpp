// The small value that a call carries through the GPU: a reduction's total, a map's cells, a search's result.
#pragma once

#include <string>

#include "runtime/device/cuda/gpu.hpp"
#include "runtime/proof/evaluate.hpp"

namespace lambdajit::cuda {

class Total {
 public:
  Total(const CudaGpu& device, const lambdajit_call& call, const Summary& summary, Evaluation& evaluation,
        bool is_cells);

  const std::string& bytes() const { return bytes_; }
  // Hands a new value to the caller.
  llvm::Error commit(const char* bytes, Stream stream);

 private:
  struct Place {
    Address address;
    std::size_t size;
    bool is_on_device;
  };
  std::string bytes_;
  llvm::SmallVector<Place, 2> places_;  // Cells lie a word apart in `bytes_`.
};

}  // namespace lambdajit::cuda
