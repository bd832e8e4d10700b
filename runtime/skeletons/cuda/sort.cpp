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

// Runs of `launch.begin` values, in periods of `launch.detail`.
extern "C" void kernel_merge(const Launch& launch) {
  const Index begin = grid_thread() * merged_per_thread;
  if (begin >= launch.end) return;
  merge_pass(side(launch, launch.from), side(launch, launch.to), launch.end, launch.begin, launch.detail,
             begin, smaller(begin + merged_per_thread, launch.end));
}

extern "C" void kernel_copy(const Launch& launch) {
  char* value = LOCAL_VALUES(1);
  if (grid_thread() >= launch.end) return;
  copy(value, global(launch.from) + grid_thread() * value_size);
  elements_of(launch).call(store, grid_thread(), value);
}
