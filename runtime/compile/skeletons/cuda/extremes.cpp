// A reduction of places. Threads stride through the range, so ties are settled by index.
#include "../extremes.hpp"

#include "fold.hpp"

namespace {

void fold_places(Elements elements, char* total, const char* part) {
  auto& a = *reinterpret_cast<Places*>(total);
  const auto& b = *reinterpret_cast<const Places*>(part);
  a = better_of(elements, {smaller(a.least, b.least), smaller(a.greatest, b.greatest)},
                {larger(a.least, b.least), larger(a.greatest, b.greatest)});
}

Places best_of_thread(Elements elements, Index first, Index end) {
  Places best{first, first};
  Word low = key_bytes != 0 ? key_at(elements, first) : 0;
  Word high = low;
  for (Index i = first + grid_threads(); i < end; i += grid_threads()) {
    if (key_bytes == 0) {
      best = better_of(elements, best, {i, i});
      continue;
    }
    const Word own = key_at(elements, i);
    if (own < low) low = own, best.least = i;
    if (own > high || (takes_last_greatest() && own == high)) high = own, best.greatest = i;
  }
  return best;
}

}  // namespace

extern "C" void kernel_reduce(const Launch& launch) {
  const Elements elements = elements_of(launch);
  alignas(16) Places best{};
  if (grid_thread() < launch.end) best = best_of_thread(elements, grid_thread(), launch.end);
  const auto fold = [&](char* into, char* part) { fold_places(elements, into, part); };
  fold_block(reinterpret_cast<char*>(&best), launch.end - block() * block_size, fold);
  fold_grid(launch, reinterpret_cast<char*>(&best), fold);
}
