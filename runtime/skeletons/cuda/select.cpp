// A warp tests 32 consecutive steps at a time, and a ballot ranks those that pass, so loads and stores both
// coalesce. A tile holds its values in registers until the tiles before it have read theirs, so it works in
// place.
//
// Shared memory, in words:  | the tile's number | a count for each warp | the count before the tile |
#include "look_back.hpp"

extern "C" void kernel_select(const Launch& launch) {
  char* values = LOCAL_VALUES(width);
  auto* passed = reinterpret_cast<unsigned*>(LOCAL_BYTES(4 * width));
  const Elements elements = elements_of(launch);
  Index* counts = shared<Index>(8);
  const Index tile = claim_tile(launch, shared<Index>());
  const Index first = (tile * block_warps + warp()) * 32 * width + lane();

  Index kept = 0;
#pragma unroll
  for (Index k = 0; k < width; ++k) {
    const Index i = first + 32 * k;
    const bool passes = i < launch.end && elements.test(i);
    if (i < launch.end) elements.call(load, i, values + k * value_size);
    passed[k] = ballot(passes);
    kept += __builtin_popcount(passed[k]);
  }
  if (lane() == 0) counts[warp()] = kept;
  __syncthreads();

  if (warp() == 0) {
    Index sum = 0;
    Index before = 0;
    for (int k = 0; k < block_warps; ++k) sum += counts[k];
    look_back<true>(launch, tile, reinterpret_cast<char*>(&sum), reinterpret_cast<char*>(&before), true,
                    [](char* into, const char* part) {
                      *reinterpret_cast<Index*>(into) += *reinterpret_cast<const Index*>(part);
                    });
    if (lane() == 0) counts[block_warps] = before;
    if (lane() == 0 && tile == blocks() - 1) *global<Index>(launch.to) = before + sum;
  }
  __syncthreads();

  kept = counts[block_warps];
  for (int k = 0; k < warp(); ++k) kept += counts[k];
#pragma unroll
  for (Index k = 0; k < width; ++k) {
    const Index i = first + 32 * k;
    const Index place = kept + lanes_before(passed[k]);
    if ((passed[k] >> lane() & 1) != 0) {
      elements.call(store, place, values + k * value_size);
    } else if (has_rejects != 0 && i < launch.end) {
      elements.call(reject, i - place, values + k * value_size);
    }
    kept += __builtin_popcount(passed[k]);
  }
}
