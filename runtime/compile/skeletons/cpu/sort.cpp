// A radix sort if the comparator orders by a key, and otherwise a merge sort. Both are stable, and take one
// copy of the range as extra memory.
#include "../merge.hpp"
#include "radix_sort.hpp"

extern "C" const Index checks_ties;

namespace {

constexpr Index piece_bytes = 128 << 10;

bool has_unlike_ties(const WholeCall& call, const char* sorted, Index count, int threads) {
  bool found = false;
  in_pieces(call, threads, count - 1, piece_bytes / value_size + 1, [&](Index, Index begin, Index end) {
    const Elements elements = OWN_SLOTS(elements_of(call));
    for (const char* value = sorted + begin * value_size; begin < end; ++begin, value += value_size) {
      if (elements.key_of(value) == elements.key_of(value + value_size) &&
          __builtin_memcmp(value, value + value_size, value_size) != 0)
        return __atomic_store_n(&found, true, __ATOMIC_RELAXED);
    }
  });
  return found;
}

// If values that tie are the same, every sort gives one result. Otherwise the range must stay as it was.
template <class Key>
Ending sort_copy_by_key(const WholeCall& call) {
  constexpr Index sample_share = 32, least_sample = 256;
  const Index size = round_up(call.count * value_size, 64);
  char* sorted = call.allocate(call, 2 * size + (call.threads > 1 ? RadixSort<Key>::counts_size : 0));
  if (sorted == nullptr) return Ending::no_memory;
  const RadixSort<Key> sorter(call, sorted + 2 * size);
  // Where ties are common, the first few values show one.
  const Index sample = call.count / sample_share;
  for (Index count = sample >= least_sample ? sample : call.count;; count = call.count) {
    const int threads = count == call.count ? call.threads : 1;
    if (!sorter.sort(call.range, sorted, count, true, threads, sorted + size)) return Ending::not_a_number;
    if (has_unlike_ties(call, sorted, count, threads)) return Ending::ties;
    if (count == call.count) break;
  }
  in_pieces(call, call.threads, call.count * value_size, piece_bytes, [&](Index, Index begin, Index end) {
    __builtin_memcpy(call.range + begin, sorted + begin, end - begin);
  });
  return Ending::done;
}

template <class Key>
Ending sort_by_key(const WholeCall& call) {
  if (checks_ties != 0) return sort_copy_by_key<Key>(call);
  const Index size = round_up(call.count * value_size, 64);
  char* spare = call.allocate(call, size + (call.threads > 1 ? RadixSort<Key>::counts_size : 0));
  if (spare == nullptr) return Ending::no_memory;
  const RadixSort<Key> sorter(call, spare + size);
  return sorter.sort(call.range, spare, call.count, false, call.threads) ? Ending::done
                                                                         : Ending::not_a_number;
}

bool has_nan(const WholeCall& call) {
  char* value = LOCAL_VALUES(1);
  const Elements elements = elements_of(call);
  KeyRange<Word> keys;
  for (Index i = 0; i < call.count; ++i) {
    elements.call(load, i, value);
    keys.include(elements.key_of(value));
  }
  return keys.has_nan();
}

// A pass goes from the range to the buffer, or back.
template <class Use>
void with_pass(const WholeCall& call, Elements elements, char* buffer, bool goes_back, Index run,
               Index period, Use use) {
  __builtin_assume(buffer != nullptr);
  const Side range{elements, nullptr}, spare{elements, buffer};
  goes_back ? use(MergePass{spare, range, call.count, run, period})
            : use(MergePass{range, spare, call.count, run, period});
}

[[gnu::noinline]] void merge_piece(const WholeCall& call, char* buffer, bool goes_back, Index run,
                                   Index period, Index begin, Index end, const Index* splits) {
  with_pass(call, OWN_SLOTS(elements_of(call)), buffer, goes_back, run, period,
            [&](const MergePass& pass) { pass.merge(begin, splits[0], end, splits[1]); });
}

[[gnu::noinline]] void find_splits(const WholeCall& call, char* buffer, bool goes_back, Index run,
                                   Index period, Index piece, Index* splits) {
  with_pass(call, elements_of(call), buffer, goes_back, run, period, [&](const MergePass& pass) {
    for (Index k = 1; k * piece < call.count; ++k)
      splits[k] = pass.split_after((k - 1) * piece, splits[k - 1], k * piece, pass.split_at(k * piece));
  });
}

Ending merge_sort(const WholeCall& call, Index middle) {
  const Index count = call.count;
  Index piece = 2;
  while (piece * value_size < piece_bytes && piece * 4 * call.threads < count) piece *= 2;
  const Index size = round_up(count * value_size, 8), splits_size = 8 * (pieces_of(count, piece) + 1);
  char* buffer = call.allocate(call, size + splits_size);
  if (buffer == nullptr) return Ending::no_memory;
  auto* splits = static_cast<Index*>(__builtin_memset(buffer + size, 0, splits_size));
  bool in_buffer = false;
  const auto whole_pass = [&](Index run, Index period) {
    find_splits(call, buffer, in_buffer, run, period, piece, splits);
    in_pieces(call, call.threads, count, piece, [&](Index k, Index begin, Index end) {
      merge_piece(call, buffer, in_buffer, run, period, begin, end, splits + k);
    });
    in_buffer = !in_buffer;
  };

  if (middle >= 0) {
    whole_pass(middle, count);
  } else {
    in_pieces(call, call.threads, count, piece, [&](Index, Index begin, Index end) {
      for (Index run = 1; run < piece; run *= 2)
        merge_piece(call, buffer, __builtin_ctzl(run) % 2 != 0, run, 2 * run, begin, end, splits);
    });
    in_buffer = __builtin_ctzl(piece) % 2 != 0;
    for (Index run = piece; run < count; run *= 2) whole_pass(run, 2 * run);
  }
  if (in_buffer) whole_pass(count, count);  // A merge with nothing is a copy.
  return Ending::done;
}

}  // namespace

extern "C" Ending kernel_run(const WholeCall& call) {
  const Index middle = *static_cast<const Index*>(call.total);
  if (key_bytes != 0 && middle < 0 && call.range != nullptr) {
    return key_bytes <= 4 ? sort_by_key<unsigned>(call) : sort_by_key<Word>(call);
  }
  if (checks_ties != 0) return Ending::ties;
  if (infinity_bits != 0 && middle < 0 && has_nan(call)) return Ending::not_a_number;
  return merge_sort(call, middle);
}
