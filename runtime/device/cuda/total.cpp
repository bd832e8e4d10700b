#include "runtime/device/cuda/total.hpp"

#include <cstring>

namespace lambdajit::cuda {
namespace {

// A sum that has no result only starts from its total.
std::size_t size_of_total(const lambdajit_call& call) {
  return skeleton_of(call).sums && call.total != nullptr ? call.value_size : size_of_result(call);
}

}  // namespace

Total::Total(const CudaGpu& device, const lambdajit_call& call, const Summary& summary,
             Evaluation& evaluation, bool is_cells) {
  if (!is_cells) {
    if (size_of_total(call) == 0) return;
    bytes_.assign(static_cast<const char*>(call.total), size_of_total(call));
    if (size_of_result(call) == 0) return;
    places_.push_back({reinterpret_cast<Address>(call.total), bytes_.size(), false});
    return;
  }
  bytes_.resize(8 * summary.cells.size());
  for (const auto [k, index] : llvm::enumerate(summary.cells)) {
    const Access& cell = summary.accesses[index];
    Place place{evaluation.value(cell.address), evaluation.value(cell.size), false};
    // A cell that cannot be read is one that no step reaches.
    if (evaluation.memory.contains(place.address, place.size)) {
      std::memcpy(&bytes_[8 * k], reinterpret_cast<const void*>(place.address), place.size);
    } else {
      place.is_on_device = device.read(place.address, &bytes_[8 * k], place.size);
    }
    places_.push_back(place);
  }
}

llvm::Error Total::commit(const char* bytes, Stream stream) {
  for (const auto [k, place] : llvm::enumerate(places_)) {
    const char* value = bytes + 8 * k;
    if (std::memcmp(value, &bytes_[8 * k], place.size) == 0) continue;
    std::memcpy(&bytes_[8 * k], value, place.size);
    if (!place.is_on_device) {
      std::memcpy(reinterpret_cast<void*>(place.address), value, place.size);
    } else if (llvm::Error error =
                   in_turn([&] { return driver().upload(place.address, value, place.size, stream); },
                           [&] { return driver().synchronise(stream); })) {
      return error;
    }
  }
  return llvm::Error::success();
}

}  // namespace lambdajit::cuda
