// Each block is scanned into a buffer that stays in the cache; then the sum of the blocks before it is folded
// in on the way out. So the data makes one trip through memory. The grouping is that of the ahead-of-time
// code, unless `scan_lanes` says that it cannot matter.
#include "threads.hpp"

extern "C" const Index scan_block;
extern "C" const Index scan_lanes;  // Zero if the operator has no vector form.
// Scans `scan_lanes` values in place, starting from `carry`, which becomes the last.
void scan_vector(void* values, void* carry) noexcept __asm__("lambdajit.scan_vector");

namespace {

void gather(Elements elements, char* __restrict sums, Index begin, Index count) {
  char* total = LOCAL_VALUES(1);
  char* value = LOCAL_VALUES(1);
  const auto one_by_one = [&](Index from, Index to) {
#pragma clang loop unroll(disable) vectorize(disable)
    for (Index k = from; k < to; ++k) {
      elements.call(step, begin + k, value);
      elements.fold(total, value);
      copy(sums + k * value_size, total);
    }
  };
  elements.call(step, begin, total);
  copy(sums, total);
  Index done = 1;
  if (scan_lanes != 0) {
    const Index chunk = 4 * scan_lanes;
    one_by_one(1, done = smaller(scan_lanes, count));
    for (; done + chunk <= count; done += chunk) {
      char* values = sums + done * value_size;
#pragma clang loop unroll(disable)
      for (Index k = 0; k < chunk; ++k) elements.call(step, begin + done + k, values + k * value_size);
      for (Index k = 0; k < chunk; k += scan_lanes) scan_vector(values + k * value_size, total);
    }
  }
  one_by_one(done, count);
}

void scatter(Elements elements, const char* __restrict sums, const char* before, Index begin, Index count) {
  char* carry = LOCAL_VALUES(1);
  char* total = LOCAL_VALUES(1);
  char* value = LOCAL_VALUES(1);
  if (before == nullptr) {
    for (Index k = 0; k < count; ++k) {
      copy(value, sums + k * value_size);
      elements.call(store, begin + k, value);
    }
    return;
  }
  copy(carry, before);
  if (is_exclusive != 0) {
    copy(value, before);
    elements.call(store, begin++, value);
    --count;
  }
  for (Index k = 0; k < count; ++k) {
    copy(total, carry);
    copy(value, sums + k * value_size);
    elements.fold(total, value);
    elements.call(store, begin + k, total);
  }
}

}  // namespace

extern "C" Ending kernel_run(const Request& request) {
  char* total = LOCAL_VALUES(1);
  const Elements elements = elements_of(request);
  const Index block = smaller(scan_block, request.count);
  const Index stride = round_up((block + 1) * value_size, 64);  // A thread's sums, then the sum before them.
  char* workspace = request.allocate(request, request.threads * stride);
  if (workspace == nullptr) return Ending::no_memory;
  if (request.total != nullptr) copy(total, request.total);

  in_chain(request, block, [&](Phase phase, int thread, Index begin, Index end) {
    char* sums = workspace + thread * stride;
    char* before = begin > 0 || request.total != nullptr ? sums + block * value_size : nullptr;
    char* last = sums + (end - begin - 1) * value_size;
    if (phase == gathering) return gather(elements, sums, begin, end - begin);
    if (phase == scattering) return scatter(elements, sums, before, begin, end - begin);
    if (before == nullptr) return copy(total, last);
    copy(before, total);
    elements.fold(total, last);
  });
  return Ending::done;
}
