// Passes move the values between the range and one buffer; `launch.from` and `launch.to` are zero for the
// range.
#include "radix_sort.hpp"

namespace {

Side side(const Launch& launch, Word address) {
  return {elements_of(launch), address != 0 ? global(address) : nullptr};
}

}  // namespace

extern "C" void kernel_count(const Launch& launch) {
  is_narrow != 0 ? count_digits<unsigned>(launch) : count_digits<Word>(launch);
}

// By byte `launch.detail` of the key.
extern "C" void kernel_distribute(const Launch& launch) {
  is_narrow != 0 ? RadixPass<unsigned>(launch).run() : RadixPass<Word>(launch).run();
}

// Runs of `launch.begin` values, in periods of `launch.detail`. Threads cannot agree on splits that do not
// follow each other, so they set the word at `launch.scratch`, and the pass becomes a copy.
extern "C" void kernel_merge(const Launch& launch) {
  const MergePass pass{side(launch, launch.from), side(launch, launch.to), launch.end, launch.begin,
                       launch.detail};
  const Index begin = grid_thread() * merged_per_thread, end = smaller(begin + merged_per_thread, launch.end);
  const Index split = begin < launch.end ? pass.split_at(begin) : 0;
  Index next = from_lane(split, lane() + 1);
  if (begin >= launch.end) return;
  if (lane() == 31 && end < launch.end) next = pass.split_at(end);
  if (pass.split_after(begin, split, end, next) == next) return pass.merge(begin, split, end, next);
  *global<Index>(launch.scratch) = 1;
}

extern "C" void kernel_undo(const Launch& launch) {
  if (*global<Index>(launch.scratch) == 0) return;
  for (Index i = grid_thread(); i < launch.end; i += grid_threads())
    copy_range(side(launch, launch.from), side(launch, launch.to), i, i + 1);
}

extern "C" void kernel_copy(const Launch& launch) {
  char* value = LOCAL_VALUES(1);
  if (grid_thread() >= launch.end) return;
  copy(value, global(launch.from) + grid_thread() * value_size);
  elements_of(launch).call(store, grid_thread(), value);
}
