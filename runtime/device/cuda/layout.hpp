// Where some of the host's memory lies in one device buffer, and which of it goes there and back.
//
//   | regions with marked writes | other regions | a byte of marks for each byte of the first | a bit for
//   each |
//
// Bases whose footprints overlap share a region, so aliased pointers stay aliased.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <vector>

#include "runtime/proof/copies.hpp"

namespace lambdajit::cuda {

struct Layout {
  // Host bytes, and their place in the buffer.
  struct Part {
    Span host;
    std::int64_t offset;
  };
  struct Write : Part {
    bool is_marked = false;
    std::int64_t step = 0, width = 0;  // With a step, only the first `width` bytes of each are written.
  };

  // `selected(k)` says whether access k counts. Its base must be on the host.
  Layout(const Summary& summary, llvm::ArrayRef<Footprint> footprints, std::uint64_t marked,
         llvm::function_ref<bool(std::size_t)> selected);

  // Finds the writes anew, from footprints that lie within the first ones.
  void find_writes(llvm::ArrayRef<Footprint> footprints, llvm::function_ref<bool(std::size_t)> selected);

  // Whether the results can be copied straight to their places, where they overwrite nothing that was read.
  bool results_go_straight() const;

  std::int64_t marks_offset() const { return data_size; }
  std::int64_t bits_offset() const { return data_size + marked_size; }
  std::int64_t size() const;

  std::uint64_t bases = 0;
  llvm::SmallVector<std::int64_t, 16> shifts;  // From a host address to an offset, for each of `bases`.
  std::int64_t marked_size = 0, data_size = 0;
  std::vector<Part> reads;  // Apart from each other, and all readable.
  std::vector<Write> writes;
  bool foresees_writes = true;  // Otherwise some write is neither certain nor marked.

 private:
  void place(llvm::ArrayRef<Span> hulls);
  void find_reads(llvm::ArrayRef<Footprint> footprints, llvm::function_ref<bool(std::size_t)> selected);

  const Summary* summary_;
  std::uint64_t marked_;
};

}  // namespace lambdajit::cuda
