// The standard's choice among equals: the first of the least, and the first of the greatest, or the last of
// those if both are wanted.
#pragma once

#include "element.hpp"

struct Places {
  Index least, greatest;
};

inline bool takes_last_greatest() { return wants_least != 0 && wants_greatest != 0; }

inline bool less_at(Elements elements, Index a, Index b) {
  Index pair[] = {a, b};
  bool answer = false;
  elements.call(step, 0, &answer, pair);
  return answer;
}

inline Word key_at(Elements elements, Index i) {
  Word found = 0;
  elements.call(key, 0, &found, &i);
  return found;
}

// Each place of `later` comes after its counterpart in `earlier`.
inline Places better_of(Elements elements, Places earlier, Places later) {
  if (wants_least != 0 && less_at(elements, later.least, earlier.least)) earlier.least = later.least;
  if (wants_greatest != 0 && (takes_last_greatest() ? !less_at(elements, later.greatest, earlier.greatest)
                                                    : less_at(elements, earlier.greatest, later.greatest))) {
    earlier.greatest = later.greatest;
  }
  return earlier;
}
