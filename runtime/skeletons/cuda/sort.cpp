// Passes move the values between the range and one buffer; `launch.from` and `launch.to` are zero for the
// range.
//
// With a key, each pass sorts on one byte of it, from the lowest. Every warp owns a stretch of the values,
// and a table has a row for each digit and a column for each warp, then the rows' totals.
#include "../merge.hpp"
#include "threads.hpp"

namespace {

Side side(const Launch& launch, Word address) {
  return {elements_of(launch), address != 0 ? global(address) : nullptr};
}

Index warps() { return blocks() * block_warps; }
Index grid_warp() { return block() * block_warps + warp(); }

// Adds `value` of all lanes to `total`, and gives what came before this lane.
Index scan_warp(Index value, Index& total) {
  const auto from_lane = [](Index own, int source) {
    Index other = 0;
    shuffle(reinterpret_cast<char*>(&other), reinterpret_cast<const char*>(&own), source, 8);
    return other;
  };
  Index sum = value;
  for (int distance = 1; distance < 32; distance *= 2) {
    const Index other = from_lane(sum, lane() - distance);
    if (lane() >= distance) sum += other;
  }
  return exchange(total, total + from_lane(sum, 31)) + sum - value;
}

// Calls `visit(value, place)` for the warp's values, and counts the places of their digits up.
template <class Visit>
void rank_values(const Launch& launch, Index* places, Visit visit) {
  char* value = LOCAL_VALUES(1);
  const Side from = side(launch, launch.from);
  const Index length = pieces_of(pieces_of(launch.end, warps()), 32) * 32;
  const Index end = smaller((grid_warp() + 1) * length, launch.end);
  for (Index at = grid_warp() * length; at < end; at += 32) {
    const bool has_value = at + lane() < end;
    unsigned digit = radix_digits;
    if (has_value) {
      from.get(at + lane(), value);
      digit = (from.elements.key_of(value) >> launch.detail) % radix_digits;
    }
    const unsigned peers = __nvvm_match_any_sync_i32(whole_warp, digit);
    __nvvm_bar_warp_sync(whole_warp);
    if (has_value) visit(value, places[digit] + lanes_before(peers));
    __nvvm_bar_warp_sync(whole_warp);
    if (has_value && lanes_before(peers) == 0) places[digit] += __builtin_popcount(peers);
  }
  __nvvm_bar_warp_sync(whole_warp);
}

}  // namespace

extern "C" void kernel_count(const Launch& launch) {
  if (key_bytes == 0) return;
  Index* counts = shared<Index>() + warp() * radix_digits;
  for (int digit = lane(); digit < radix_digits; digit += 32) counts[digit] = 0;
  rank_values(launch, counts, [](char*, Index) {});
  for (int digit = lane(); digit < radix_digits; digit += 32) {
    global<Index>(launch.scratch)[digit * warps() + grid_warp()] = counts[digit];
  }
}

// One warp for each row, of `launch.end` columns.
extern "C" void kernel_sum_rows(const Launch& launch) {
  if (key_bytes == 0) return;
  Index* table = global<Index>(launch.scratch);
  Index* row = table + grid_warp() * launch.end;
  Index total = 0;
  for (Index column = lane(); column - lane() < launch.end; column += 32) {
    const Index before = scan_warp(column < launch.end ? row[column] : 0, total);
    if (column < launch.end) row[column] = before;
  }
  if (lane() == 0) table[radix_digits * launch.end + grid_warp()] = total;
}

extern "C" void kernel_distribute(const Launch& launch) {
  if (key_bytes == 0) return;
  const Index* table = global<Index>(launch.scratch);
  Index* places = shared<Index>() + warp() * radix_digits;
  Index total = 0;
  for (int digit = lane(); digit < radix_digits; digit += 32) {
    places[digit] =
        scan_warp(table[radix_digits * warps() + digit], total) + table[digit * warps() + grid_warp()];
  }
  rank_values(launch, places, [&](char* value, Index place) { side(launch, launch.to).put(place, value); });
}

// Runs of `launch.begin` values, in periods of `launch.detail`.
extern "C" void kernel_merge(const Launch& launch) {
  const Index begin = grid_thread() * merged_per_thread;
  if (begin >= launch.end) return;
  merge_pass(side(launch, launch.from), side(launch, launch.to), launch.end, launch.begin, launch.detail,
             begin, smaller(begin + merged_per_thread, launch.end));
}

extern "C" void kernel_copy(const Launch& launch) {
  char* value = LOCAL_VALUES(1);
  if (grid_thread() >= launch.end) return;
  copy(value, global(launch.from) + grid_thread() * value_size);
  elements_of(launch).call(store, grid_thread(), value);
}
