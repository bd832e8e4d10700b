// A radix sort if the comparator orders by a key, and otherwise a merge sort. Both are stable. Where that is
// not asked for, the merge starts from a run for each thread, which a quicksort makes.
#include "quick_sort.hpp"
#include "tagged_sort.hpp"

extern "C" const Index checks_ties, uses_tags, has_nan_word, may_be_unstable;

namespace {

constexpr Index piece_bytes = 128 << 10;

bool has_unlike_ties(const WholeCall& call, const char* sorted, Index count, int threads) {
  bool found = false;
  in_pieces(call, threads, count - 1, piece_bytes / value_size + 1, [&](Index, Index begin, Index end) {
    const Elements elements = OWN_SLOTS(elements_of(call));
    for (const char* value = sorted + begin * value_size; begin < end; ++begin, value += value_size) {
      bool ties = true;
      for (Index word = 0; word < key_words; ++word)
        ties = ties && elements.key_of(value, word) == elements.key_of(value + value_size, word);
      if (ties && __builtin_memcmp(value, value + value_size, value_size) != 0)
        return __atomic_store_n(&found, true, __ATOMIC_RELAXED);
    }
  });
  return found;
}

// Sorts by the later words of the key what ties on this one.
[[gnu::noinline]] void sort_ties(const WholeCall& call, char* values, char* spare, char* counts, Index count,
                                 Index word, int threads) {
  if (word + 1 >= key_words) return;
  for_each_tie<BareValues<Word>>(call, values, count, word, threads, [&](Index begin, Index end, int team) {
    const Index at = begin * value_size;
    RadixSort<BareValues<Word>>(call, counts, word + 1)
        .sort(values + at, spare + at, end - begin, false, team);
    sort_ties(call, values + at, spare + at, counts, end - begin, word + 1, team);
  });
}

// If values that tie are the same, every sort gives one result. Otherwise the range must stay as it was.
template <class Key>
Ending sort_copy_by_key(const WholeCall& call) {
  constexpr Index sample_share = 32, least_sample = 256;
  const Index size = round_up(call.count * value_size, 64);
  char* sorted =
      call.allocate(call, 2 * size + (call.threads > 1 ? RadixSort<BareValues<Key>>::counts_size : 0));
  if (sorted == nullptr) return Ending::no_memory;
  const RadixSort<BareValues<Key>> sorter(call, sorted + 2 * size);
  // Where ties are common, the first few values show one.
  const Index sample = call.count / sample_share;
  for (Index count = sample >= least_sample ? sample : call.count;; count = call.count) {
    const int threads = count == call.count ? call.threads : 1;
    if (!sorter.sort(call.range, sorted, count, true, threads, sorted + size)) return Ending::not_a_number;
    if (key_words > 1) sort_ties(call, sorted, sorted + size, sorted + 2 * size, count, 0, threads);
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
  char* spare = call.allocate(call, size + (call.threads > 1 ? RadixSort<BareValues<Key>>::counts_size : 0));
  if (spare == nullptr) return Ending::no_memory;
  if (!RadixSort<BareValues<Key>>(call, spare + size)
           .sort(call.range, spare, call.count, false, call.threads))
    return Ending::not_a_number;
  if (key_words > 1) sort_ties(call, call.range, spare, spare + size, call.count, 0, call.threads);
  return Ending::done;
}

bool has_nan(const WholeCall& call) {
  bool found = false;
  in_pieces(call, call.threads, call.count, piece_bytes / value_size + 1, [&](Index, Index begin, Index end) {
    char* value = LOCAL_VALUES(1);
    const Elements elements = OWN_SLOTS(elements_of(call));
    KeyRange<Word> keys;
    for (Index i = begin; i < end; ++i) {
      elements.call(load, i, value);
      keys.include(elements.key_of(value, has_nan_word != 0 ? key_words : 0));
    }
    if (has_nan_word != 0 ? keys.high != 0 : keys.has_nan()) __atomic_store_n(&found, true, __ATOMIC_RELAXED);
  });
  return found;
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

[[gnu::noinline]] void quick_sort(const WholeCall& call, Index begin, Index end) {
  QuickSort(OWN_SLOTS(elements_of(call)), call.range + begin * value_size).sort(end - begin);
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
  } else if (may_be_unstable != 0 && call.range != nullptr) {
    const Index share = pieces_of(count, call.threads);
    in_pieces(call, call.threads, count, share,
              [&](Index, Index begin, Index end) { quick_sort(call, begin, end); });
    for (Index run = share; run < count; run *= 2) whole_pass(run, 2 * run);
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
  if (has_nan_word != 0 && middle < 0 && has_nan(call)) return Ending::not_a_number;
  if (uses_tags != 0 && middle < 0)
    return key_bytes <= 4 ? TaggedSort<unsigned>(call).run() : TaggedSort<Word>(call).run();
  if (is_text != 0 && middle < 0 && call.count > 1) {
    if (const Ending ending = TaggedSort<Word>(call).run(); ending != Ending::ties) return ending;
  }
  if (key_bytes != 0 && uses_tags == 0 && middle < 0 && call.range != nullptr) {
    return key_bytes <= 4 ? sort_by_key<unsigned>(call) : sort_by_key<Word>(call);
  }
  if (checks_ties != 0) return Ending::ties;
  if (infinity_bits != 0 && middle < 0 && has_nan(call)) return Ending::not_a_number;
  return merge_sort(call, middle);
}
