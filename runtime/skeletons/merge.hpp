// A stable merge of which any stretch of the output can be made by itself.
#pragma once

#include "element.hpp"

// One of the two places between which a sort moves its values: a buffer, or the user's range if that is null.
struct Side {
  Elements elements;
  char* buffer;

  void get(Index i, char* value) const {
    buffer != nullptr ? copy(value, buffer + i * value_size) : elements.call(load, i, value);
  }
  void put(Index i, char* value) const {
    buffer != nullptr ? copy(buffer + i * value_size, value) : elements.call(store, i, value);
  }
};

inline void copy_range(Side from, Side to, Index begin, Index end) {
  char* value = LOCAL_VALUES(1);
  for (Index i = begin; i < end; ++i) {
    from.get(i, value);
    to.put(i, value);
  }
}

// Merges [start, middle) with [middle, stop), and writes the places [begin, end) of the result. Whatever the
// comparator answers, it stays within those bounds.
inline void merge_runs(Side from, Side to, Index start, Index middle, Index stop, Index begin, Index end) {
  char* pair = LOCAL_VALUES(2);
  char* value = LOCAL_VALUES(1);
  const auto second_goes_first = [&](Index a, Index b) {
    from.get(b, pair);
    from.get(a, pair + value_size);
    bool answer = false;
    from.elements.call(step, 0, &answer, pair);
    return answer;
  };
  Index a = larger(start, begin - (stop - middle));
  for (Index high = smaller(begin, middle); a < high;) {
    const Index probe = a + (high - a) / 2;
    if (second_goes_first(probe, middle + begin - probe - 1)) {
      high = probe;
    } else {
      a = probe + 1;
    }
  }
  Index b = middle + begin - a;
  for (; begin < end && a < middle && b < stop; ++begin) {
    const bool takes_b = second_goes_first(a, b);
    from.get(__builtin_unpredictable(takes_b) ? b : a, value);
    to.put(begin, value);
    a += takes_b ? 0 : 1;
    b += takes_b ? 1 : 0;
  }
#pragma clang loop vectorize(disable) unroll(disable)
  for (Index rest = a < middle ? a : b; begin < end; ++begin, ++rest) {
    from.get(rest, value);
    to.put(begin, value);
  }
}

// In each `period` of the `count` values, merges the first `run` with the rest.
inline void merge_pass(Side from, Side to, Index count, Index run, Index period, Index begin, Index end) {
  for (Index start = begin / period * period; start < end; start += period) {
    const Index stop = smaller(start + period, count);
    merge_runs(from, to, start, smaller(start + run, count), stop, larger(start, begin), smaller(stop, end));
  }
}
