// With a key, each lane keeps the least and greatest key of a chunk, with no index beside it. Only the
// winning chunk is read again, for the place.
#include "../extremes.hpp"

#include "keys.hpp"

namespace {

constexpr Index chunk = 2048;

template <class Key>
struct Winners {
  KeyRange<Key> keys;
  Places chunks;

  void append(const Winners& later) {
    if (later.keys.low < keys.low) chunks.least = later.chunks.least;
    if (later.keys.high > keys.high || (takes_last_greatest() && later.keys.high == keys.high)) {
      chunks.greatest = later.chunks.greatest;
    }
    keys.include(later.keys);
  }
};

template <class Key>
Winners<Key> find_winners(Elements shared, Index begin, Index end) {
  const Elements elements = OWN_SLOTS(shared);
  Winners<Key> best{{}, {begin, begin}};
  for (; begin < end; begin += chunk) {
    KeyRange<Key> keys;
    const Index stop = smaller(begin + chunk, end);
    for (Index i = begin; i < stop; ++i) keys.include(Key(key_at(elements, i)));
    best.append({keys, {begin, begin}});
  }
  return best;
}

Index place_of(Elements elements, Word wanted, Index from, Index direction) {
  while (key_at(elements, from) != wanted) from += direction;
  return from;
}

template <class Key>
Ending by_key(const WholeCall& call, Index pieces, Places& found) {
  const Elements elements = elements_of(call);
  auto* results = reinterpret_cast<Winners<Key>*>(call.allocate(call, pieces * Index(sizeof(Winners<Key>))));
  if (results == nullptr) return Ending::no_memory;
  const Index size = round_up(pieces_of(call.count, pieces), chunk);
  in_pieces(call, call.threads, call.count, size, [&](Index piece, Index begin, Index end) {
    results[piece] = find_winners<Key>(elements, begin, end);
  });
  Winners<Key> best = results[0];
  for (Index piece = 1; piece < pieces_of(call.count, size); ++piece) best.append(results[piece]);
  if (best.keys.has_nan()) return Ending::not_a_number;

  if (wants_least != 0) found.least = place_of(elements, best.keys.low, best.chunks.least, 1);
  if (takes_last_greatest()) {
    found.greatest =
        place_of(elements, best.keys.high, smaller(best.chunks.greatest + chunk, call.count) - 1, -1);
  } else if (wants_greatest != 0) {
    found.greatest = place_of(elements, best.keys.high, best.chunks.greatest, 1);
  }
  return Ending::done;
}

Ending by_comparing(const WholeCall& call, Index pieces, Places& found) {
  auto* results = reinterpret_cast<Places*>(call.allocate(call, pieces * Index(sizeof(Places))));
  if (results == nullptr) return Ending::no_memory;
  const Index size = pieces_of(call.count, pieces);
  in_pieces(call, call.threads, call.count, size, [&](Index piece, Index begin, Index end) {
    const Elements elements = OWN_SLOTS(elements_of(call));
    Places best{begin, begin};
    for (Index i = begin + 1; i < end; ++i) best = better_of(elements, best, {i, i});
    results[piece] = best;
  });
  found = results[0];
  for (Index piece = 1; piece < pieces_of(call.count, size); ++piece) {
    found = better_of(elements_of(call), found, results[piece]);
  }
  return Ending::done;
}

}  // namespace

extern "C" Ending kernel_run(const WholeCall& call) {
  const Index pieces = call.threads == 1 ? 1 : 8 * call.threads;
  auto& found = *static_cast<Places*>(call.total);
  if (key_bytes == 0) return by_comparing(call, pieces, found);
  return key_bytes <= 4 ? by_key<unsigned>(call, pieces, found) : by_key<Word>(call, pieces, found);
}
