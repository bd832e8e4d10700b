#include "runtime/device/cuda/sequence.hpp"

#include <llvm/Support/MathExtras.h>

#include "runtime/proof/stencil_geometry.hpp"

namespace lambdajit::cuda {
namespace {

using llvm::divideCeilSigned;

// The threads that have work, counted as `Groups` does on the device.
std::int64_t busy_threads(std::int64_t begin, std::int64_t end, std::int64_t width) {
  const std::int64_t groups = std::max<std::int64_t>(end / width - (begin + width - 1) / width, 0);
  return std::max(groups, end - begin - groups * width);
}

std::int64_t tiles_of(const Sequence& piece) {
  return divideCeilSigned(piece.end, piece.shape.block * piece.shape.width);
}
std::size_t tile_bytes(const Shape& shape) { return shape.block * shape.width * shape.value_size; }

// The length of the first run, if the call only merges two.
std::int64_t middle_of(const Sequence& piece) { return *static_cast<const std::int64_t*>(piece.call.total); }
bool sorts_by_key(const Sequence& piece) { return middle_of(piece) < 0 && piece.shape.key_bytes != 0; }
RadixScratch radix_scratch(const Sequence& piece) {
  return {piece.shape.key_bytes, piece.shape.count_size, sorts_by_key(piece) ? tiles_of(piece) : 0};
}

llvm::Error queue_count(const Sequence& piece, const Launcher& launch, const Launch& pass) {
  // Each block adds its whole table to the grid's, so there are few; but its counts must fit 31 bits.
  const std::int64_t blocks =
      std::min(tiles_of(piece), std::max(4 * piece.multiprocessors, (piece.end >> 30) + 1));
  return in_turn(
      [&] { return driver().fill(pass.scratch, 0, radix_scratch(piece).states(0), launch.stream); },
      [&] { return launch("count", blocks, pass, piece.shape.key_bytes * radix_digits * sizeof(int)); });
}

llvm::Error queue_merge(const Sequence& piece, const Launcher& launch, const Launch& pass) {
  const std::int64_t blocks = divideCeilSigned(piece.end, piece.shape.block * merged_per_thread);
  return in_turn([&] { return driver().fill(pass.scratch, 0, sizeof(std::int64_t), launch.stream); },
                 [&] { return launch("merge", blocks, pass); },
                 [&] { return launch("undo", std::min(blocks, piece.multiprocessors), pass); });
}

llvm::Error queue_sort(const Sequence& piece, const Launcher& launch, Address scratch) {
  const Shape& shape = piece.shape;
  const std::int64_t middle = middle_of(piece);
  const bool by_key = sorts_by_key(piece);
  const unsigned passes = middle >= 0 ? 1 : by_key ? shape.key_bytes : llvm::Log2_64_Ceil(piece.end);
  const std::size_t shared = RadixShared{shape.block, shape.count_size}.values() +
                             (shape.value_size <= largest_gathered_value ? tile_bytes(shape) : 0);
  Launch pass{.end = piece.end, .to = scratch + radix_scratch(piece).size(), .scratch = scratch};
  if (llvm::Error error = by_key ? queue_count(piece, launch, pass) : llvm::Error::success()) return error;
  for (std::int64_t k = 0; k < passes; ++k, std::swap(pass.from, pass.to)) {
    pass.begin = middle >= 0 ? middle : std::int64_t{1} << k;
    pass.detail = by_key ? k : middle >= 0 ? piece.end : 2 * pass.begin;
    if (llvm::Error error =
            by_key ? launch("distribute", tiles_of(piece), pass, shared) : queue_merge(piece, launch, pass)) {
      return error;
    }
  }
  return pass.from != 0 ? launch("copy", divideCeilSigned(piece.end, shape.block), pass)
                        : llvm::Error::success();
}

// Over the slabs that hold the piece's steps. Only those, and their borders, are on the device.
Launch patches_of(const Sequence& piece) {
  const Patch& patch = piece.shape.patch;
  const long nest[] = {1, 0, patch.columns};
  const long* extents =
      piece.shape.is_stencil() ? stencil::Geometry(piece.call.arguments).output().extents : nest;
  const PatchTile tile{patch.rank, piece.shape.block, patch.width, patch.depth};
  const std::int64_t slab = (tile.rank > 2 ? extents[1] : 1) * (tile.rank > 1 ? extents[2] : 1);
  const std::int64_t unit = tile.rank == 1 ? tile.width : 1;
  const std::int64_t first = piece.begin / slab / unit;
  const std::int64_t slabs = divideCeilSigned(piece.end, slab) - first * unit;
  return {.begin = piece.begin,
          .end = piece.end,
          .from = Address(first),
          .detail = divideCeilSigned(slabs, tile.slabs()) * tile.down(extents) * tile.across(extents)};
}

llvm::Error queue_map(const Sequence& piece, const Launcher& launch) {
  const Shape& shape = piece.shape;
  const std::int64_t steps = piece.end - piece.begin;
  // With fewer threads than this for each, a multiprocessor mostly waits.
  const std::int64_t busy = 128 * piece.multiprocessors;
  const auto run = [&](const char* kernel, std::int64_t blocks, const Launch& range) {
    return launch(kernel, std::min(blocks, piece.most_blocks), range);
  };
  if (shape.is_stencil() ||
      (shape.patch.rank != 0 && steps >= busy * shape.patch.width * shape.patch.depth)) {
    const Launch patches = patches_of(piece);
    return run("patches", patches.detail, patches);
  }
  const Launch range{.begin = piece.begin, .end = piece.end};
  if (shape.team != 0 && (shape.walks_rows != 0 || steps < busy))
    return run("teams", divideCeilSigned(steps * shape.team, shape.block), range);
  return run("map", divideCeilSigned(busy_threads(piece.begin, piece.end, shape.width), shape.block), range);
}

}  // namespace

std::size_t Sequence::scratch_size() const {
  switch (shape.skeleton) {
    case lambdajit_reduce:
    case lambdajit_extremes: return most_blocks * shape.value_size;
    case lambdajit_scan:
    case lambdajit_merge:
    case lambdajit_select: return tile_states_offset + tiles_of(*this) * tile_state_size(shape.carry_size());
    case lambdajit_sort: return radix_scratch(*this).size() + end * shape.value_size;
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
  const std::size_t head = shared_head_size(shape.block, std::max(shape.value_size, 8U));
  switch (shape.skeleton) {
    case lambdajit_map: return queue_map(*this, launch);
    case lambdajit_search: return launch("search", striding, all);
    case lambdajit_sort: return queue_sort(*this, launch, scratch);
    case lambdajit_scan:
    case lambdajit_select:
      return in_turn([&] { return driver().fill(scratch, 0, scratch_size(), launch.stream); },
                     [&] {
                       return launch(shape.skeleton == lambdajit_scan ? "scan" : "select", tiles_of(*this),
                                     all, head + tile_bytes(shape));
                     });
    case lambdajit_merge: {
      Launch walk = all;
      walk.detail = length_of_first_range(call);
      return in_turn([&] { return driver().fill(scratch, 0, scratch_size(), launch.stream); },
                     [&] { return launch("walk", tiles_of(*this), walk, head); });
    }
    default: return launch("reduce", striding, all, head);
  }
}

}  // namespace lambdajit::cuda
