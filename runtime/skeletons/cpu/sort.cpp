// A radix sort if the comparator orders by a key, and otherwise a merge sort. Both are stable, and take one
// copy of the range as extra memory.
#include "../merge.hpp"
#include "radix_sort.hpp"

namespace {

constexpr Index piece_bytes = 128 << 10;

template <class Key>
Ending sort_by_key(const Request& request) {
  const Index size = round_up(request.count * value_size, 64);
  char* spare = request.allocate(request, size + (request.threads > 1 ? RadixSort<Key>::counts_size : 0));
  if (spare == nullptr) return Ending::no_memory;
  const RadixSort<Key> sorter(request, spare + size);
  return sorter.sort(request.range, spare, request.count, false, request.threads) ? Ending::done
                                                                                  : Ending::not_a_number;
}

bool has_nan(const Request& request) {
  char* value = LOCAL_VALUES(1);
  const Elements elements = elements_of(request);
  KeyRange<Word> keys;
  for (Index i = 0; i < request.count; ++i) {
    elements.call(load, i, value);
    keys.include(elements.key_of(value));
  }
  return keys.has_nan();
}

// A pass goes from the range to the buffer, or back.
[[gnu::noinline]] void pass(const Request& request, char* buffer, bool goes_back, Index run, Index period,
                            Index begin, Index end) {
  const Side range{OWN_SLOTS(elements_of(request)), nullptr};
  __builtin_assume(buffer != nullptr);
  const Side spare{range.elements, buffer};
  goes_back ? merge_pass(spare, range, request.count, run, period, begin, end)
            : merge_pass(range, spare, request.count, run, period, begin, end);
}

Ending merge_sort(const Request& request, Index middle) {
  const Index count = request.count;
  char* buffer = request.allocate(request, count * value_size);
  if (buffer == nullptr) return Ending::no_memory;
  Index piece = 2;
  while (piece * value_size < piece_bytes && piece * 4 * request.threads < count) piece *= 2;
  bool in_buffer = false;
  const auto whole_pass = [&](Index run, Index period) {
    in_pieces(request, request.threads, count, piece, [&](Index, Index begin, Index end) {
      pass(request, buffer, in_buffer, run, period, begin, end);
    });
    in_buffer = !in_buffer;
  };

  if (middle >= 0) {
    whole_pass(middle, count);
  } else {
    in_pieces(request, request.threads, count, piece, [&](Index, Index begin, Index end) {
      for (Index run = 1; run < piece; run *= 2)
        pass(request, buffer, __builtin_ctzl(run) % 2 != 0, run, 2 * run, begin, end);
    });
    in_buffer = __builtin_ctzl(piece) % 2 != 0;
    for (Index run = piece; run < count; run *= 2) whole_pass(run, 2 * run);
  }
  if (in_buffer) whole_pass(count, count);  // A merge with nothing is a copy.
  return Ending::done;
}

}  // namespace

extern "C" Ending kernel_run(const Request& request) {
  const Index middle = *static_cast<const Index*>(request.total);
  if (key_bytes != 0 && middle < 0 && request.range != nullptr) {
    return key_bytes <= 4 ? sort_by_key<unsigned>(request) : sort_by_key<Word>(request);
  }
  if (infinity_bits != 0 && middle < 0 && has_nan(request)) return Ending::not_a_number;
  return merge_sort(request, middle);
}
