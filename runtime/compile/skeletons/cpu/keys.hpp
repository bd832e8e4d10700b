// Keys in the narrowest type that holds them, which decides how many fit a vector.
#pragma once

#include "threads.hpp"

extern "C" const Index infinity_bits;  // Zero for integer keys, and for those of several words.
extern "C" const Index key_words;

template <class Key>
struct KeyRange {
  Key low = ~Key{0}, high = 0;

  void include(Key key) { include({key, key}); }
  void include(KeyRange other) {
    low = __builtin_elementwise_min(low, other.low);
    high = __builtin_elementwise_max(high, other.high);
  }
  // A NaN has no place in the order. Its key lies beyond those of the infinities.
  bool has_nan() const {
    const Word middle = Word{1} << (8 * key_bytes - 1);
    return infinity_bits != 0 && (low < middle - infinity_bits || high > middle + infinity_bits);
  }
};
