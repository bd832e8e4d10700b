// The library's walk through two ranges, in a merge or a set operation. If they are in order, a search finds
// places that the walk passes. Pieces walk from one such cut to the next, and each must arrive at exactly
// that. Then together they have taken the library's steps, whatever the data.
#pragma once

#include "element.hpp"

extern "C" const Index keeps_first, keeps_second, keeps_common;

inline bool keeps_all() { return keeps_first == 0 && keeps_second == 0 && keeps_common == 0; }

// How much of each range lies behind.
struct Cut {
  Index a, b;

  Index passed() const { return a + b; }
  bool operator==(const Cut&) const = default;
};

struct Walk {
  Elements elements;
  Cut end;

  // The last place with at most so many values behind it.
  Cut cut_at(Index passed) const {
    if (passed >= end.passed()) return end;
    const Index low = larger(0, passed - end.b);
    const Index a = low + leading(smaller(passed, end.a) - low, [&](Index k) {
                      return !is_less(load2, passed - low - k - 1, load, low + k);
                    });
    return keeps_all() ? Cut{a, passed - a} : balanced({a, passed - a});
  }

  // Neither range may be at its end. Gives whether `value` belongs in the output.
  bool advance(Cut& at, char* value) const {
    const bool b_is_less = is_less(load2, at.b, load, at.a);
    const bool a_is_less = keeps_all() ? !b_is_less : is_less(load, at.a, load2, at.b) && !b_is_less;
    const bool takes_b = (keeps_all() || keeps_second != 0) && b_is_less;
    choose(takes_b, at, value);
    at.a += Index(!b_is_less), at.b += Index(!a_is_less);
    return Index(keeps_all()) | Index(takes_b) | Index(keeps_first != 0 && a_is_less) |
           Index(keeps_common != 0 && !a_is_less && !b_is_less);
  }

  // Goes on until so many values lie behind, or one more, and calls `put(value)` for those that are kept.
  template <class Put>
  void finish(Cut& at, Index passed, Put put) const {
    char* value = LOCAL_VALUES(1);
#pragma clang loop unroll(disable)
    while (at.passed() < passed && at.a < end.a && at.b < end.b) {
      if (advance(at, value)) put(value);
    }
    const Index rest = larger(passed - at.passed(), 0);
    const auto take = [&](Element* get, Index& place, bool is_kept) {
#pragma clang loop unroll(disable)
      for (Index k = 0; is_kept && k < rest; ++k) elements.call(get, place + k, value), put(value);
      place += rest;
    };
    at.a < end.a ? take(load, at.a, keeps_all() || keeps_first != 0)
                 : take(load2, at.b, keeps_all() || keeps_second != 0);
  }

  // What the output is known to have room for, on a device.
  Index most_kept() const {
    if (keeps_all() || keeps_second != 0) return end.passed();
    return keeps_first != 0 ? end.a : smaller(end.a, end.b);
  }

 private:
  bool is_less(Element* get, Index i, Element* get2, Index i2) const {
    char* pair = LOCAL_VALUES(2);
    elements.call(get, i, pair);
    elements.call(get2, i2, pair + value_size);
    bool answer = false;
    elements.call(step, 0, &answer, pair);
    return answer;
  }

  // Word by word, as the compiler would make a branch of a choice between two loads.
  void choose(bool takes_b, Cut at, char* value) const {
    char* other = LOCAL_VALUES(1);
    if (value_size > 32)
      return takes_b ? elements.call(load2, at.b, value) : elements.call(load, at.a, value);
    elements.call(load, at.a, value);
    elements.call(load2, at.b, other);
    const auto in_units = [&]<class Unit>(Unit) {
#pragma clang loop unroll(full)
      for (Index k = 0; k < value_size / Index(sizeof(Unit)); ++k) {
        const Unit first = reinterpret_cast<Unit*>(value)[k], second = reinterpret_cast<Unit*>(other)[k];
        reinterpret_cast<Unit*>(value)[k] = __builtin_unpredictable(takes_b) ? second : first;
      }
    };
    value_size % 8 == 0   ? in_units(Word{})
    : value_size % 4 == 0 ? in_units(0U)
    : value_size % 2 == 0 ? in_units(short{})
                          : in_units(char{});
  }

  // How many of the numbers below `count` hold, where those that do come first.
  template <class Holds>
  static Index leading(Index count, Holds holds) {
    Index low = 0;
    for (Index high = count; low < high;) {
      const Index probe = low + (high - low) / 2;
      holds(probe) ? low = probe + 1 : high = probe;
    }
    return low;
  }

  // The same, in a time that depends on the answer alone.
  template <class Holds>
  static Index few_leading(Index count, Holds holds) {
    Index reach = 1;
    while (reach < count && holds(reach - 1)) reach *= 2;
    return leading(smaller(reach, count), holds);
  }

  // A merge takes equal values from the first range first. A set operation pairs them off, and then takes
  // those that are left over in either range.
  Cut balanced(Cut at) const {
    const bool b_is_next = at.a == end.a || (at.b < end.b && is_less(load2, at.b, load, at.a));
    const auto is_below_next = [&](Element* get, Index i) {
      return b_is_next ? is_less(get, i, load2, at.b) : is_less(get, i, load, at.a);
    };
    const Cut start{at.a - few_leading(at.a, [&](Index k) { return !is_below_next(load, at.a - 1 - k); }),
                    at.b - few_leading(at.b, [&](Index k) { return !is_below_next(load2, at.b - 1 - k); })};
    const Index equal = at.passed() - start.passed();
    const Index in_second = few_leading(smaller(equal, end.b - start.b), [&](Index k) {
      return !(b_is_next ? is_less(load2, at.b, load2, start.b + k)
                         : is_less(load, at.a, load2, start.b + k));
    });
    const Index in_first = at.a - start.a, pairs = smaller(in_first, in_second);
    if (equal / 2 < pairs) return {start.a + equal / 2, start.b + equal / 2};
    const Cut paired{start.a + pairs, start.b + pairs};
    const Index left_over = equal - 2 * pairs;
    const Cut found =
        in_first > in_second ? Cut{paired.a + left_over, paired.b} : Cut{paired.a, paired.b + left_over};
    // Out of order, any cut will do that has as much behind it. The pieces' buffers count on that.
    return found.a <= end.a && found.b <= end.b ? found : at;
  }
};
