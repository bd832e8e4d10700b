// A stable merge of which any stretch of the output can be made by itself, once its ends are known.
#pragma once

#include "element.hpp"

extern "C" const Index merges_both_ways;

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

// In each `period` of the `count` values, a pass merges the first `run` with the rest.
struct MergePass {
  Side from, to;
  Index count, run, period;

  // Of the output before `place` in its period, how much comes from the first run.
  Index split_at(Index place) const {
    const Index start = place / period * period, middle = middle_of(start);
    Index a = larger(start, place - (stop_of(start) - middle));
    for (Index high = smaller(place, middle); a < high;) {
      const Index probe = a + (high - a) / 2;
      if (second_goes_first(probe, middle + place - probe - 1)) {
        high = probe;
      } else {
        a = probe + 1;
      }
    }
    return a - start;
  }

  // A comparator that is no order can give splits that go backwards in either run, which would lose values.
  // Gives the nearest to `split` that can follow `before`.
  Index split_after(Index begin, Index before, Index end, Index split) const {
    if (end >= count || begin / period != end / period) return split;
    return smaller(larger(split, before), before + (end - begin));
  }

  // Writes the places [begin, end), from the splits at both.
  void merge(Index begin, Index begin_split, Index end, Index end_split) const {
    for (Index start = begin / period * period; start < end; start += period) {
      const Index middle = middle_of(start), out = larger(start, begin);
      const Index a = start + (start < begin ? begin_split : 0);
      const Index a_end = stop_of(start) > end ? start + end_split : middle;
      merge_runs(a, a_end, middle + out - a, middle + smaller(stop_of(start), end) - a_end, out);
    }
  }

 private:
  Index stop_of(Index start) const { return smaller(start + period, count); }
  Index middle_of(Index start) const { return smaller(start + run, count); }

  bool second_goes_first(Index a, Index b) const {
    char* pair = LOCAL_VALUES(2);
    from.get(b, pair);
    from.get(a, pair + value_size);
    bool answer = false;
    from.elements.call(step, 0, &answer, pair);
    return answer;
  }

  // The two ends do not wait for each other, and need no test of the bounds. If they pass each other, the
  // comparator is no order, and what they wrote is written again.
  void merge_from_both_ends(Index& a, Index& a_end, Index& b, Index& b_end, Index& out) const {
    char* value = LOCAL_VALUES(1);
    for (Index steps; (steps = smaller(a_end - a, b_end - b)) > 0; out += steps) {
      Index front_a = a, front_b = b, back_a = a_end - 1, back_b = b_end - 1;
      const Index last = out + (a_end - a) + (b_end - b) - 1;
#pragma clang loop unroll(disable)
      for (Index k = 0; k < steps; ++k) {
        const bool takes_b = second_goes_first(front_a, front_b),
                   ends_with_a = second_goes_first(back_a, back_b);
        from.get(__builtin_unpredictable(takes_b) ? front_b : front_a, value);
        to.put(out + k, value);
        from.get(__builtin_unpredictable(ends_with_a) ? back_a : back_b, value);
        to.put(last - k, value);
        front_a += takes_b ? 0 : 1, front_b += takes_b ? 1 : 0;
        back_a -= ends_with_a ? 1 : 0, back_b -= ends_with_a ? 0 : 1;
      }
      if (front_a > back_a + 1 || front_b > back_b + 1) return;
      a = front_a, b = front_b, a_end = back_a + 1, b_end = back_b + 1;
    }
  }

  void merge_runs(Index a, Index a_end, Index b, Index b_end, Index out) const {
    char* value = LOCAL_VALUES(1);
    if (merges_both_ways != 0) merge_from_both_ends(a, a_end, b, b_end, out);
    for (; a < a_end && b < b_end; ++out) {
      const bool takes_b = second_goes_first(a, b);
      from.get(__builtin_unpredictable(takes_b) ? b : a, value);
      to.put(out, value);
      a += takes_b ? 0 : 1;
      b += takes_b ? 1 : 0;
    }
    const Index rest_end = a < a_end ? a_end : b_end;
#pragma clang loop vectorize(disable) unroll(disable)
    for (Index rest = a < a_end ? a : b; rest < rest_end; ++out, ++rest) {
      from.get(rest, value);
      to.put(out, value);
    }
  }
};
