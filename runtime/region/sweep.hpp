// Consecutive passes, with a stencil among them, that run as one trip over their grids.
//
// Each pass is a stage, and its steps are cut into slabs: planes, rows, or elements. Where two stages touch
// the same bytes, and one writes, their slabs are at most some distance apart. The later stage lags behind
// the earlier by at least that distance, so each such pair of accesses keeps its order.
//
// Planes may be too large for the cache. If all the stages are stencils that agree on where a position lies,
// they lag in the same way from row to row, and the sweep takes a strip of rows at a time.
#pragma once

#include "runtime/region/pass.hpp"

namespace lambdajit::region {

// Slab s of an access stays within `width` bytes from `offset + s * pitch`. A pitch of zero says nothing.
struct Track {
  Span span;
  bool writes;
  std::int64_t offset = 0, pitch = 0, width = 0;

  // Set for a grid of three dimensions whose rows lie in order.
  struct Rows {
    std::int64_t first, pitch, count, columns, element_size;
    bool operator==(const Rows&) const = default;
  };
  std::optional<Rows> rows;
  std::int64_t row_reach = 0;

  static Track of(const Summary& summary, std::uint32_t access, const Footprint& print,
                  const lambdajit_call& call, Radius radius, std::int64_t slab_steps);
  // The most slabs between two that touch the same byte, if that is known.
  std::optional<std::int64_t> distance_to(const Track& other) const;
};

struct Stage {
  Pass* pass;
  std::int64_t slab_steps, slabs;
  std::int64_t lag = 0, row_lag = 0;
  bool wraps = false;  // Its first slabs read the last.
  llvm::SmallVector<Track, 4> tracks;
};

class Sweep {
 public:
  // Takes as many passes from the front as fit. The first that does not gets the reason in its note.
  Sweep(llvm::MutableArrayRef<Pass> passes, int threads);

  llvm::SmallVector<Stage, 4> stages;  // None, or at least two.
  std::int64_t slabs = 0;
  std::int64_t most_lag = 0;
  std::int64_t widest_pitch = 0;
  std::int64_t rows = 0;        // In each plane of every stage, or zero if there can be no strips.
  std::int64_t strip_rows = 0;  // Zero for whole slabs.

 private:
  // Gives why not, or null.
  const char* add(Stage stage);
  double bytes_in_use(const Stage& next) const;
  void choose_streaming() const;

  int threads_;
};

}  // namespace lambdajit::region
