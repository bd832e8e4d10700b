// A warp tests a row of steps at a time, and a ballot ranks those that pass. Their values wait in shared
// memory, packed, with the rejects packed from the other end, so loads and stores both coalesce. A tile has
// all its values there before it publishes its count, so it works in place.
#include "counts.hpp"
#include "stretch.hpp"

namespace {

// Rows start at multiples of 32 in the output, so that they fill their sectors.
template <class Place>
void write_out(Elements elements, Element* write, Index first, int count, Place place) {
  char* value = LOCAL_VALUES(1);
#pragma clang loop unroll_count(4)
  for (int at = lane() - int(first % 32); at < count; at += 32) {
    if (at < 0) continue;
    copy(value, Stretch::value(place(at)));
    elements.call(write, first + at, value);
  }
}

}  // namespace

extern "C" void kernel_select(const Launch& launch) {
  const Elements elements = elements_of(launch);
  const Index tile = claim_tile(launch.scratch);
  const Stretch stretch(launch, tile);
  const auto from_end = [](int at) { return Stretch::capacity() - 1 - at; };

  int kept = 0;
  stretch.for_each_row(
      [&](int at, char* value) {
        const bool passes = elements.test(stretch.first + at);  // First, as it runs any maps that are fused.
        elements.call(load, stretch.first + at, value);
        return passes;
      },
      [&](int at, const char* value, bool passes) {
        const unsigned passed = ballot(passes);
        const int rank = kept + lanes_before(passed);
        if (passes || (has_rejects != 0 && at < stretch.count))
          copy(Stretch::value(passes ? rank : from_end(at - rank)), value);
        kept += __builtin_popcount(passed);
      });
  if (lane() == 0) count_of(warp()) = kept;
  __syncthreads();
  if (warp() == 0) count_before(launch, tile);
  __syncthreads();

  const Index before = count_of(warp());
  write_out(elements, store, before, kept, [](int at) { return at; });
  if (has_rejects != 0) write_out(elements, reject, stretch.first - before, stretch.count - kept, from_end);
}
