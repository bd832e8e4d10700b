// Tests a chunk of steps with no branch, so that it vectorises. Pieces start in order, and none starts or
// goes on behind a match.
#include "threads.hpp"

// Nothing could tell, and it costs less than to keep every answer.
extern "C" const Index may_test_again;

namespace {

constexpr Index chunk = 256;
constexpr Index largest_piece = 32768;

// Lowers `best` to the first match in [begin, end), if that comes sooner.
void search(Elements shared, Index* best, Index begin, Index end) {
  const Elements elements = OWN_SLOTS(shared);
  for (; begin < end && begin < __atomic_load_n(best, __ATOMIC_RELAXED); begin += chunk) {
    bool flags[chunk];
    bool any = false;
    const Index count = smaller(chunk, end - begin);
    for (Index k = 0; k < count; ++k) {
      const bool matches = elements.test(begin + k);
      any |= matches;
      if (may_test_again == 0) flags[k] = matches;
    }
    if (!any) continue;
    Index first = 0;
    while (first < count && !(may_test_again != 0 ? elements.test(begin + first) : flags[first])) ++first;
    if (first < count) __atomic_fetch_min(best, begin + first, __ATOMIC_RELAXED);
  }
}

}  // namespace

extern "C" Ending kernel_run(const WholeCall& call) {
  const Elements elements = elements_of(call);
  alignas(64) Index best = call.count;
  // An early match wakes no thread, and each round is short enough to drop soon after a match.
  Index done = 0;
  for (Index end = call.count > largest_piece / 2 ? 4 * chunk : call.count; done < best; end *= 4096) {
    const Index count = smaller(end, call.count) - done;
    const int threads = done == 0 && end < call.count ? 1 : call.threads;
    in_pieces(call, threads, count, smaller(pieces_of(count, 4 * threads), largest_piece),
              [&](Index, Index from, Index to) { search(elements, &best, done + from, done + to); });
    done += count;
  }
  *static_cast<Index*>(call.total) = best;
  return Ending::done;
}
