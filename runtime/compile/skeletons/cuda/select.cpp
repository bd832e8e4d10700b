// A warp tests a row of steps at a time, and a ballot ranks those that pass. Their values wait in shared
// memory, packed, with the rejects packed from the other end, so loads and stores both coalesce. A tile has
// all its values there before it publishes its count, so it works in place.
#include "look_back.hpp"
#include "stretch.hpp"

namespace {

Index& count_of(int warp) { return *reinterpret_cast<Index*>(block_value(warp, 8)); }

// For the first warp. Turns each warp's count into the count of all before it.
void count_before(const Launch& launch, Index tile) {
  const int own = lane() < warps() ? int(count_of(lane())) : 0;
  const int running = running_sum(own);
  Index sum = from_lane(running, 31);
  Index before = 0;
  // With `is_narrow` only the low halves travel, and the high ones stay zero.
  look_back(launch, tile, reinterpret_cast<char*>(&sum), reinterpret_cast<char*>(&before), true,
            [](char* into, const char* part) {
              Index a = 0, b = 0;
              copy_carry(reinterpret_cast<char*>(&a), into);
              copy_carry(reinterpret_cast<char*>(&b), part);
              a += b;
              copy_carry(into, reinterpret_cast<char*>(&a));
            });
  if (lane() < warps()) count_of(lane()) = before + running - own;
  if (lane() == 0 && tile == blocks() - 1) *global<Index>(launch.to) = before + sum;
}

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
        elements.call(load, stretch.first + at, value);
        return elements.test(stretch.first + at);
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
