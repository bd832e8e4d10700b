// An array that a sweep fills and uses up need not reach memory. Each thread keeps the few slabs in use in a
// buffer, and the stages get pointers that are shifted so that those slabs fall on it.
#pragma once

#include "runtime/region/sweep.hpp"

namespace lambdajit::region {

// A stage's call, as its code will run.
struct StageCall {
  const Stage& stage;
  const lambdajit_call& call;
  const Summary& summary;
  const Evaluation& evaluation;
};

struct Window {
  struct Pointer {
    std::size_t stage, slot;
  };

  Track track;        // Of the stage that fills the array...
  std::size_t stage;  // ...which is this one.
  // While the front is at slab f, the slabs in use lie in [f - reach, f - lag).
  std::int64_t lag, reach;
  std::int64_t slabs;  // That the buffer holds.
  llvm::SmallVector<Pointer, 4> pointers;

  // With room to keep the array's alignment.
  std::size_t lines() const { return std::size_t(slabs * track.pitch) / sizeof(Line) + 2; }
};

// The front advances by `band` slabs at a time.
llvm::SmallVector<Window, 4> find_windows(llvm::ArrayRef<StageCall> calls, std::int64_t band,
                                          llvm::function_ref<bool(Span)> is_dead);

// A window as it moves through slabs [begin, end). The slabs near those two reach the array after all, since
// the stages go over the borders last.
class SlidingWindow {
 public:
  SlidingWindow(const Window& window, Line* buffer, std::int64_t begin, std::int64_t end);

  // Before the front moves. Gives what must be added to the pointers.
  std::int64_t advance(std::int64_t from, std::int64_t to);
  void finish() const { store_borders(end_ - window_.lag); }

 private:
  Span bytes_of(std::int64_t from, std::int64_t to) const;
  std::int64_t shift() const;
  void store_borders(std::int64_t until) const;

  const Window& window_;
  const std::int64_t buffer_, begin_, end_;
  std::int64_t first_;  // In the buffer.
};

}  // namespace lambdajit::region
