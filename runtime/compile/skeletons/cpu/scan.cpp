// Each block is scanned into a buffer that stays in the cache; then the sum of the blocks before it is folded
// in on the way out. So the data makes one trip through memory. The grouping is that of the ahead-of-time
// code, unless `scans_vectors` says that it cannot matter.
//
// A block leaves the buffer, chunk by chunk, as the thread's next block enters it. Memory serves a mix of
// reads and writes twice as fast as bursts of each.
#include "threads.hpp"

extern "C" const Index scan_block, chunk;
extern "C" const Index scans_vectors;  // Zero if the operator has no vector form.
// Scans `chunk` values in place, starting from `carry`, which becomes the last.
void scan_chunk(void* values, void* carry) noexcept __asm__("lambdajit.scan_chunk");

namespace {

constexpr Index chunks_ahead = 6;
constexpr Index free_block_bytes = 256 << 10;

// A thread's workspace is this, then its block's own sums, then the sum before them.
struct alignas(64) Waiting {
  Index begin, count;
  bool has_before;
};

// Scans values [from, to) of the block at `begin`. `total` is the sum before them, unless they are the first.
void gather(Elements elements, char* __restrict sums, char* total, Index begin, Index from, Index to) {
  char* value = LOCAL_VALUES(1);
  if (scans_vectors != 0 && from != 0 && to - from == chunk) {
    sums += from * value_size;
#pragma clang loop unroll(disable)
    for (Index k = 0; k < chunk; ++k) elements.call(step, begin + from + k, sums + k * value_size);
    return scan_chunk(sums, total);
  }
#pragma clang loop unroll(disable) vectorize(disable)
  for (Index k = from; k < to; ++k) {
    elements.call(step, begin + k, value);
    k == 0 ? copy(total, value) : elements.fold(total, value);
    copy(sums + k * value_size, total);
  }
}

// Stores `count` sums, from step `first` on.
void scatter(Elements elements, const char* __restrict sums, const char* before, Index first, Index count) {
  char* total = LOCAL_VALUES(1);
  char* value = LOCAL_VALUES(1);
#pragma clang loop unroll(disable)
  for (Index k = 0; k < count; ++k) {
    copy(total, before);
    copy(value, sums + k * value_size);
    elements.fold(total, value);
    elements.call(store, first + k, total);
  }
}

// A chunk's arithmetic fills the processor's window, so by itself it would wait for each line in turn.
void prefetch(Input input, Index first) {
  const Word start = input.first + first * input.stride;
#pragma clang loop unroll(disable)
  for (Index at = 0; at < chunk * input.stride; at += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(start + at));
}

// Stores the block that is waiting, and scans `count` steps from `begin` in its place.
[[gnu::noinline]] void replace_block(Elements shared, Input input, const char* output, Waiting& waiting,
                                     Index block, Index begin, Index count) {
  const Elements elements = OWN_SLOTS(shared);
  char* total = LOCAL_VALUES(1);
  char* before = LOCAL_VALUES(1);
  char* sums = reinterpret_cast<char*>(&waiting + 1);
  Waiting old = exchange(waiting, {begin, count, false});
  if (!old.has_before) {
    for (Index k = 0; k < old.count; ++k) elements.call(store, old.begin + k, sums + k * value_size);
    old.count = 0;
  }
  copy(before, sums + block * value_size);
  if (is_exclusive != 0 && old.count-- > 0) elements.call(store, old.begin++, sums + block * value_size);

  // The chunks that leave run this far ahead, so that they start on cache lines, as streaming stores must.
  const Index gap = Index(-(reinterpret_cast<Word>(output) + old.begin * value_size) % 64);
  const Index head = output != nullptr ? larger(smaller(gap / value_size, old.count), 0) : 0;
  scatter(elements, sums, before, old.begin, head);
  old.begin += head;
  old.count -= head;

  for (Index at = 0; at < larger(count, old.count); at += chunk) {
    if (at + chunks_ahead * chunk < count) prefetch(input, begin + at + chunks_ahead * chunk);
    const char* leaving = sums + (head + at) * value_size;
    at + chunk <= old.count ? scatter(elements, leaving, before, old.begin + at, chunk)
                            : scatter(elements, leaving, before, old.begin + at, old.count - at);
    gather(elements, sums, total, begin, at, smaller(at + chunk, count));
  }
}

}  // namespace

extern "C" Ending kernel_run(const WholeCall& call) {
  char* total = LOCAL_VALUES(1);
  const Elements elements = elements_of(call);
  // Where the grouping is free, long blocks keep the threads' prefetchers off each other's data.
  const Index estimate = smaller(free_block_bytes / value_size, pieces_of(call.count, 4 * call.threads));
  const Index longest = round_up(call.grain != 0 ? call.grain : estimate, chunk);
  const Index block = smaller(scans_vectors != 0 ? longest : scan_block, call.count);
  const Index stride = Index(sizeof(Waiting)) + round_up((block + 1) * value_size, 64);
  char* workspace = call.allocate(call, call.threads * stride);
  if (workspace == nullptr) return Ending::no_memory;
  const auto waiting = [&](Index thread) -> Waiting& {
    return *reinterpret_cast<Waiting*>(workspace + thread * stride);
  };
  for (int thread = 0; thread < call.threads; ++thread) waiting(thread) = {};
  if (call.total != nullptr) copy(total, call.total);

  in_chain(call, block, [&](Phase phase, int thread, Index begin, Index end) {
    Waiting& own = waiting(thread);
    if (phase == gathering) replace_block(elements, call.input, call.range, own, block, begin, end - begin);
    if (phase != advancing) return;
    char* sums = reinterpret_cast<char*>(&own + 1);
    char* last = sums + (own.count - 1) * value_size;
    own.has_before = begin > 0 || call.total != nullptr;
    if (!own.has_before) return copy(total, last);
    copy(sums + block * value_size, total);
    elements.fold(total, last);
  });
  in_pieces(call, call.threads, call.threads, 1, [&](Index thread, Index, Index) {
    replace_block(elements, call.input, call.range, waiting(thread), block, 0, 0);
  });
  return Ending::done;
}
