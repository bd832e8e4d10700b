#include "runtime/cuda/sequence.hpp"

#include <llvm/Support/MathExtras.h>

namespace lambdajit::cuda {
namespace {

using llvm::divideCeilSigned;

// The threads that have work, counted as `Groups` does on the device.
std::int64_t busy_threads(std::int64_t begin, std::int64_t end, std::int64_t width) {
  const std::int64_t groups = std::max<std::int64_t>(end / width - (begin + width - 1) / width, 0);
  return std::max(groups, end - begin - groups * width);
}

std::int64_t tiles_of(const Sequence& piece) {
  return divideCeilSigned(piece.end, block_threads * piece.shape.width);
}

// A warp's counts cost as much as this many values, so it gets no fewer.
std::int64_t sorting_blocks(const Sequence& piece) {
  return std::min(divideCeilSigned(piece.end, 2 * radix_digits * block_warps), piece.most_blocks);
}
std::size_t table_size(const Sequence& piece) {
  return piece.shape.key_bytes != 0 ? 8 * radix_digits * (sorting_blocks(piece) * block_warps + 1) : 0;
}

llvm::Error queue_radix_pass(const Sequence& piece, const Launcher& launch, const Launch& pass) {
  const std::int64_t blocks = sorting_blocks(piece);
  const std::size_t shared = sizeof(std::int64_t) * radix_digits * block_warps;
  return in_turn([&] { return launch("count", blocks, pass, shared); },
                 [&] {
                   return launch("sum_rows", radix_digits / block_warps,
                                 {.end = blocks * block_warps, .scratch = pass.scratch});
                 },
                 [&] { return launch("distribute", blocks, pass, shared); });
}

llvm::Error queue_sort(const Sequence& piece, const Launcher& launch, Address scratch) {
  const std::int64_t middle = *static_cast<const std::int64_t*>(piece.call.total);
  const bool by_key = middle < 0 && piece.shape.key_bytes != 0;
  const unsigned passes = middle >= 0 ? 1 : by_key ? piece.shape.key_bytes : llvm::Log2_64_Ceil(piece.end);
  Launch pass{.end = piece.end, .to = scratch + table_size(piece), .scratch = scratch};
  for (std::int64_t k = 0; k < passes; ++k, std::swap(pass.from, pass.to)) {
    pass.begin = middle >= 0 ? middle : std::int64_t{1} << k;
    pass.detail = by_key ? 8 * k : middle >= 0 ? piece.end : 2 * pass.begin;
    if (llvm::Error error =
            by_key ? queue_radix_pass(piece, launch, pass)
                   : launch("merge", divideCeilSigned(piece.end, block_threads * merged_per_thread), pass)) {
      return error;
    }
  }
  return pass.from != 0 ? launch("copy", divideCeilSigned(piece.end, block_threads), pass)
                        : llvm::Error::success();
}

}  // namespace

std::size_t Sequence::scratch_size() const {
  switch (shape.skeleton) {
    case lambdajit_reduce:
    case lambdajit_extremes: return most_blocks * shape.value_size;
    case lambdajit_scan:
    case lambdajit_select:
      return tile_states_size(tiles_of(*this)) + 2 * tiles_of(*this) * std::max(shape.value_size, 8U);
    case lambdajit_sort: return table_size(*this) + end * shape.value_size;
    default: return 0;
  }
}

llvm::Error Sequence::queue(const Launcher& launch, Address scratch, Address total_in,
                            Address total_out) const {
  const Launch all{.begin = begin,
                   .end = end,
                   .from = total_in,
                   .to = total_out,
                   .scratch = scratch,
                   .detail = call.total != nullptr ? 1 : 0};
  const std::int64_t blocks = divideCeilSigned(busy_threads(begin, end, shape.width), shape.block);
  const std::int64_t striding = std::min(blocks, most_blocks);
  const std::size_t shared = 16 + (shape.block / 32 + 1) * std::max(shape.value_size, 8U);
  switch (shape.skeleton) {
    case lambdajit_map: return launch("map", striding, all, shape.tile_bytes);
    case lambdajit_search: return launch("search", striding, all);
    case lambdajit_sort: return queue_sort(*this, launch, scratch);
    case lambdajit_scan:
    case lambdajit_select:
      return in_turn(
          [&] { return driver().fill(scratch, 0, tile_states_size(tiles_of(*this)), launch.stream); },
          [&] {
            return launch(shape.skeleton == lambdajit_scan ? "scan" : "select", tiles_of(*this), all, shared);
          });
    default:
      return in_turn([&] { return launch("reduce", striding, all, shared); },
                     [&] {
                       return launch("finish", 1,
                                     {.end = striding, .from = total_in, .to = total_out, .scratch = scratch},
                                     shared);
                     });
  }
}

}  // namespace lambdajit::cuda
