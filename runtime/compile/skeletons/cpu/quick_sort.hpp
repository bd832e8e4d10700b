// An unstable sort in place, with no branch on the comparator and no step that waits for its answer. Whatever
// that says, it stays in bounds and keeps every value.
#pragma once

#include "threads.hpp"

class QuickSort {
 public:
  QuickSort(Elements elements, char* values) : elements_(elements), values_(values) {}

  void sort(Index count) const {
    Part waiting[64];
    Part* top = waiting;
    for (Part part{0, count, 2 * (64 - __builtin_clzl(count))};;) {
      const Index length = part.end - part.begin;
      if (length <= short_part || part.chances-- == 0) {
        length <= short_part ? sort_short(part.begin, part.end) : sort_by_heap(part.begin, length);
        if (top == waiting) return;
        part = *--top;
        continue;
      }
      swap(part.begin, median_of_some(part.begin, length));
      // No value is less than the one before the part. If the pivot is not greater, its equals are in place.
      if (part.begin > 0 && !is_less(at(part.begin - 1), at(part.begin))) {
        part.begin = partition(part.begin, part.end, /*with_equals=*/true) + 1;
        continue;
      }
      const Index middle = partition(part.begin, part.end, false);
      const Part low{part.begin, middle, part.chances}, high{middle + 1, part.end, part.chances};
      const bool is_low_shorter = 2 * (middle - part.begin) < length;
      *top++ = is_low_shorter ? high : low;
      part = is_low_shorter ? low : high;
    }
  }

 private:
  static constexpr Index short_part = 12;

  struct Part {
    Index begin, end, chances;
  };

  char* at(Index i) const { return values_ + i * value_size; }

  bool is_less(const char* a, const char* b) const {
    char* pair = LOCAL_VALUES(2);
    copy(pair, a);
    copy(pair + value_size, b);
    bool answer = false;
    elements_.call(step, 0, &answer, pair);
    return answer;
  }

  void swap(Index a, Index b) const {
    char* pair = LOCAL_VALUES(2);
    copy(pair, at(a)), copy(pair + value_size, at(b));
    copy(at(b), pair), copy(at(a), pair + value_size);
  }

  Index median(Index a, Index b, Index c) const {
    const bool ab = is_less(at(a), at(b)), ac = is_less(at(a), at(c)), bc = is_less(at(b), at(c));
    return ab != ac ? a : ab != bc ? c : b;
  }

  Index median_of_some(Index begin, Index length) const {
    const Index gap = length / 9;
    Index three[3];
#pragma clang loop unroll(disable)
    for (Index k = 0, first = begin + gap / 2; k < 3; ++k, first += 3 * gap)
      three[k] = length < 128 ? begin + k * (length - 1) / 2 : median(first, first + gap, first + 2 * gap);
    return median(three[0], three[1], three[2]);
  }

  // Around the first value. Gives where that ends up.
  Index partition(Index begin, Index end, bool with_equals) const {
    char* pivot = LOCAL_VALUES(1);
    char* value = LOCAL_VALUES(1);
    copy(pivot, at(begin));
    Index low = begin + 1;
#pragma clang loop unroll_count(2)
    for (Index next = low; next < end; ++next) {
      copy(value, at(next));
      swap(next, low);
      low += Index(with_equals ? !is_less(pivot, value) : is_less(value, pivot));
    }
    swap(begin, low - 1);
    return low - 1;
  }

  // Neighbours are compared in rounds, and no pair of a round waits for another.
  void sort_short(Index begin, Index end) const {
    char* first = LOCAL_VALUES(1);
    char* second = LOCAL_VALUES(1);
    for (Index round = 0; round < end - begin; ++round) {
#pragma clang loop unroll(disable) vectorize(disable)
      for (Index k = begin + round % 2; k + 1 < end; k += 2) {
        copy(first, at(k)), copy(second, at(k + 1));
        const auto swaps = Index(is_less(second, first));
        copy(at(k + swaps), first), copy(at(k + 1 - swaps), second);
      }
    }
  }

  void sort_by_heap(Index begin, Index length) const {
    for (Index unordered = length / 2; length > 1;) {
      if (unordered == 0) swap(begin, begin + --length);
      for (Index parent = unordered > 0 ? --unordered : 0, child; (child = 2 * parent + 1) < length;
           parent = child) {
        child += Index(child + 1 < length && is_less(at(begin + child), at(begin + child + 1)));
        if (!is_less(at(begin + parent), at(begin + child))) break;
        swap(begin + parent, begin + child);
      }
    }
  }

  Elements elements_;
  char* values_;
};
