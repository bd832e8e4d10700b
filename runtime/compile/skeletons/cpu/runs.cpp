// A scan over runs of equal keys, whose grouping is free and whose steps may run twice. Only a block's last
// run reaches into the next, so each value is stored as soon as it is made.
#include "threads.hpp"

extern "C" const Index packs;  // Only the value that ends a run counts.

namespace {

constexpr Index packed_block_bytes = 256 << 10, longest_block = 1 << 17;

// Twice the number of earlier runs, and one more if this one has ended.
Index& ends_of(char* value) { return *reinterpret_cast<Index*>(value + value_size - 8); }

// A thread's workspace is this, the sum of its block, the sum before that, and the runs that end in it.
struct alignas(64) Block {
  Index ended;
  bool has_before;
};

[[gnu::noinline]] void sum_last_run(Elements shared, char* sum, Index begin, Index end) {
  const Elements elements = OWN_SLOTS(shared);
  char* total = LOCAL_VALUES(1);
  char* value = LOCAL_VALUES(1);
  elements.call(step, end - 1, total);
#pragma clang loop unroll(disable) vectorize(disable)
  for (Index k = end - 2; k >= begin && ends_of(total) < 2; --k) {
    elements.call(step, k, value);
    elements.fold(value, total);
    copy(total, value);
  }
  copy(sum, total);
}

[[gnu::noinline]] void scan_and_store(Elements shared, const char* before, Index begin, Index end) {
  const Elements elements = OWN_SLOTS(shared);
  char* total = LOCAL_VALUES(1);
  char* value = LOCAL_VALUES(1);
  if (before != nullptr) {
    copy(total, before);
  } else {
    elements.call(step, begin, total);
    elements.call(store, begin++, total);
  }
  ends_of(total) &= 1;
#pragma clang loop vectorize(disable)
  for (Index k = begin; k < end; ++k) {
    elements.call(step, k, value);
    if (is_exclusive != 0) elements.call(store, k, total);
    elements.fold(total, value);
    ends_of(total) &= 1;
    if (is_exclusive == 0) elements.call(store, k, total);
  }
}

// Lists the runs that end, each with its last step in place of the count, and gives how many there are.
[[gnu::noinline]] Index pack_runs(Elements shared, char* sum, char* __restrict runs, Index begin, Index end) {
  const Elements elements = OWN_SLOTS(shared);
  char* total = LOCAL_VALUES(1);
  char* value = LOCAL_VALUES(1);
  char* next = runs;
  const auto list = [&](Index k) {
    copy(value, total);
    ends_of(value) = k;
    copy(next, value);
    next += (ends_of(total) &= 1) * value_size;
  };
  elements.call(step, begin, total);
  if (begin == 0 && ends_of(total) == 0) elements.call(store, 0, total);  // For the first key.
  list(begin);
#pragma clang loop vectorize(disable)
  for (Index k = begin + 1; k < end; ++k) {
    elements.call(step, k, value);
    elements.fold(total, value);
    list(k);
  }
  const Index ended = (next - runs) / value_size;
  ends_of(total) = 2 * ended - ends_of(total);
  copy(sum, total);
  return ended;
}

[[gnu::noinline]] void store_runs(Elements shared, const char* before, const char* __restrict runs,
                                  Index count) {
  const Elements elements = OWN_SLOTS(shared);
  char* total = LOCAL_VALUES(1);
  char* value = LOCAL_VALUES(1);
  Index ends = -1;
  for (Index k = 0; k < count; ++k) {
    copy(value, runs + k * value_size);
    const Index last_step = exchange(ends_of(value), ends += 2);
    if (k == 0 && before != nullptr) {
      copy(total, before);
      elements.fold(total, value);
      copy(value, total);
      ends = ends_of(value);
    }
    ends_of(value) |= 1;
    elements.call(store, last_step, value);
  }
}

}  // namespace

extern "C" Ending kernel_run(const WholeCall& call) {
  char* total = LOCAL_VALUES(1);
  const Elements elements = elements_of(call);
  if (call.threads == 1 && packs == 0)
    return scan_and_store(elements, static_cast<char*>(call.total), 0, call.count), Ending::done;
  const Index block = smaller(packs != 0 ? pieces_of(packed_block_bytes, value_size) : longest_block,
                              pieces_of(call.count, call.threads));
  const Index stride = Index(sizeof(Block)) + round_up((2 + (packs != 0 ? block : 0)) * value_size, 64);
  char* workspace = call.allocate(call, call.threads * stride);
  if (workspace == nullptr) return Ending::no_memory;
  if (call.total != nullptr) copy(total, call.total);

  in_chain(call, block, [&](Phase phase, int thread, Index begin, Index end) {
    auto& own = *reinterpret_cast<Block*>(workspace + thread * stride);
    char* sum = reinterpret_cast<char*>(&own + 1);
    char* before = sum + value_size;
    char* runs = before + value_size;
    if (phase == gathering) {
      if (packs == 0) return sum_last_run(elements, sum, begin, end);
      own.ended = pack_runs(elements, sum, runs, begin, end);
    } else if (phase == advancing) {
      own.has_before = begin > 0 || call.total != nullptr;
      if (!own.has_before) return copy(total, sum);
      copy(before, total);
      elements.fold(total, sum);
    } else {
      packs != 0 ? store_runs(elements, own.has_before ? before : nullptr, runs, own.ended)
                 : scan_and_store(elements, own.has_before ? before : nullptr, begin, end);
    }
  });
  return Ending::done;
}
