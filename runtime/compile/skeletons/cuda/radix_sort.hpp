// A radix sort in one sweep for each byte of the key, after Adinets and Merrill's Onesweep. One read counts
// the digits of all bytes. In a pass, a tile ranks its values in shared memory, learns from a look-back for
// each digit where those of the earlier tiles end, and writes each digit's values as one run.
//
// `Count` holds a number of values, with a bit to spare.
#pragma once

#include "../merge_pass.hpp"
#include "between_blocks.hpp"
#include "stretch.hpp"

// With the choice made once, so that no test lies between the accesses.
template <class Use>
void with_side(const Launch& launch, Word address, Use use) {
  if (address == 0) return use(Side{elements_of(launch), nullptr});
  char* buffer = global(address);
  __builtin_assume(buffer != nullptr);
  use(Side{elements_of(launch), buffer});
}

template <class Count>
RadixScratch scratch_for(const Launch& launch) {
  return {key_bytes, sizeof(Count), pieces_of(launch.end, block_size * width)};
}

template <class Count>
void count_digits(const Launch& launch) {
  constexpr int at_once = 8;
  char* values = LOCAL_VALUES(at_once);
  const Elements elements = elements_of(launch);
  const RadixScratch scratch = scratch_for<Count>(launch);
  auto* counts = shared<int>();
  for (int k = thread(); k < key_bytes * radix_digits; k += int(block_size)) counts[k] = 0;
  __syncthreads();

  const auto count = [&](const char* value) {
    const Word key = elements.key_of(value);
#pragma unroll
    for (int byte = 0; byte < key_bytes; ++byte)
      __nvvm_atom_add_gen_i(counts + byte * radix_digits + (key >> 8 * byte) % radix_digits, 1);
  };
  Index i = grid_thread();
#pragma nounroll
  for (; is_light != 0 && i + (at_once - 1) * grid_threads() < launch.end; i += at_once * grid_threads()) {
#pragma unroll
    for (int k = 0; k < at_once; ++k) elements.call(load, i + k * grid_threads(), values + k * value_size);
#pragma unroll
    for (int k = 0; k < at_once; ++k) count(values + k * value_size);
  }
#pragma nounroll
  for (; i < launch.end; i += grid_threads()) {
    elements.call(load, i, values);
    count(values);
  }
  for (i = grid_thread(); i < scratch.tiles * radix_digits; i += grid_threads())
    global<Count>(launch.scratch + scratch.states(0))[i] = 0;
  __syncthreads();

  auto* totals = global<Count>(launch.scratch + scratch.histogram(0));
  for (int k = thread(); k < key_bytes * radix_digits; k += int(block_size)) {
    if (counts[k] == 0) continue;
    sizeof(Count) == 4 ? void(__nvvm_atom_add_gen_i(reinterpret_cast<int*>(totals + k), counts[k]))
                       : void(__nvvm_atom_add_gen_l(reinterpret_cast<long*>(totals + k), counts[k]));
  }
}

// One tile of one pass. Each of the block's first threads answers for one digit.
template <class Count>
class RadixPass {
 public:
  explicit RadixPass(const Launch& launch)
      : launch_(launch), scratch_(scratch_for<Count>(launch)), pass_(int(launch.detail)) {}

  void run() {
    char* values = LOCAL_VALUES(width);
    for (int digit = lane(); digit < radix_digits; digit += 32) ranks(warp())[digit] = 0;
    tile_ = claim_tile(launch_.scratch + scratch_.tiles_started(pass_));
    const Stretch stretch(launch_, tile_);
    load_values(stretch, values);
#pragma unroll
    for (int row = 0; row < width; ++row)
      __nvvm_atom_add_gen_i(ranks(warp()) + digit_at(row, values + row * value_size), 1);
    __syncthreads();

    int count = 0;
    if (has_digit()) {
      for (int k = 0; k < warps(); ++k) count += ranks(k)[thread()];
      if (tile_ > 0) store_relaxed(state_of(tile_, pass_), Count(count) + 1);
      *state_of(tile_, pass_ + 1) = 0;
    }
    const int first_rank = int(sum_of_lower_digits(count));
    if (has_digit()) {
      for (int k = 0, rank = first_rank; k < warps(); ++k) rank += exchange(ranks(k)[thread()], rank);
    }
    __syncthreads();

    if (gathers())
      rank_values(values, [&](int, const char* value, int rank) { copy(gathered(rank), value); });
    const Count before = tile_ == 0 ? sum_of_lower_digits(total_of_digit()) : has_digit() ? look_back() : 0;
    if (has_digit()) {
      store_relaxed(state_of(tile_, pass_), is_prefix | (before + count));
      places()[thread()] = before - first_rank;
    }
    __syncthreads();

    with_side(launch_, launch_.to, [&](Side to) {
      if (gathers()) return write_runs(to);
      rank_values(values, [&](int row, char* value, int rank) {
        if (32 * row + lane() < stretch.count) put(to, value, rank);
      });
    });
  }

 private:
  // A digit's state is zero, its count in the tile plus one, or this bit with where its values end.
  static constexpr Count is_prefix = Count{1} << (8 * sizeof(Count) - 1);

  static bool gathers() { return value_size <= largest_gathered_value; }
  static bool has_digit() { return thread() < radix_digits; }
  static RadixShared layout() { return {block_size, sizeof(Count)}; }
  // From a rank in the tile to a place in the output, for each digit.
  static Count* places() { return shared<Count>(layout().places()); }
  // First the warp's count of each digit, and then the rank of its next value with that digit.
  static int* ranks(int warp) { return shared<int>(layout().ranks()) + warp * radix_digits; }
  static char* gathered(int rank) { return shared(layout().values() + rank * int(value_size)); }

  Count* state_of(Index tile, int pass) const {
    return global<Count>(launch_.scratch + scratch_.states(pass)) + tile * radix_digits + thread();
  }
  Count total_of_digit() const {
    return has_digit() ? global<Count>(launch_.scratch + scratch_.histogram(pass_))[thread()] : 0;
  }

  int digit_of(const char* value) const {
    const Word key = elements_of(launch_).key_of(value);
    return (key_bytes <= 4 ? unsigned(key) >> shift_ : unsigned(key >> shift_)) % radix_digits;
  }
  // Places past the end of the range rank last, and are never written.
  int digit_at(int row, const char* value) const {
    return row < own_rows_ ? digit_of(value) : radix_digits - 1;
  }

  void load_values(const Stretch& stretch, char* values) {
    own_rows_ = (stretch.count - lane() + 31) / 32;
    with_side(launch_, launch_.from, [&](Side from) {
      if (stretch.is_full()) {
#pragma unroll
        for (int row = 0; row < width; ++row)
          from.get(stretch.first + lane() + 32 * row, values + row * value_size);
      } else {
#pragma unroll
        for (int row = 0; row < width; ++row)
          from.get(smaller(stretch.first + lane() + 32 * row, launch_.end - 1), values + row * value_size);
      }
    });
  }

  // For the whole block.
  static Count sum_of_lower_digits(Count own) {
    auto* of_warps = reinterpret_cast<Count*>(block_value(0));
    Count sum = running_sum(own);
    if (lane() == 31) of_warps[warp()] = sum;
    __syncthreads();
    for (int k = 0; k < radix_digits / 32 - 1; ++k) sum += k < warp() ? of_warps[k] : 0;
    return sum - own;
  }

  // The lanes that have this one's digit. A ballot for each bit is quicker than `match.any`.
  static unsigned peers_of(int digit) {
    unsigned peers = whole_warp;
#pragma unroll
    for (int bit = 1; bit < radix_digits; bit *= 2) {
      unsigned alike;
      asm volatile(
          "{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
          " vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
          : "=r"(alike)
          : "r"(digit), "r"(bit));
      peers &= alike;
    }
    return peers;
  }

  // Calls `use(row, value, rank)` with each value's rank in the tile.
  template <class Use>
  void rank_values(char* values, Use use) {
    asm volatile("" : "+r"(shift_));  // Computing the digits again takes fewer registers than keeping them.
#pragma unroll
    for (int row = 0; row < width; ++row) {
      char* value = values + row * value_size;
      const int digit = digit_at(row, value);
      const unsigned peers = peers_of(digit);
      const int rank = ranks(warp())[digit] + lanes_before(peers);
      sync_warp();
      if (peers >> lane() == 1) ranks(warp())[digit] = rank + 1;
      sync_warp();
      use(row, value, rank);
    }
  }

  // Gives where the earlier tiles' values with this thread's digit end.
  Count look_back() const {
    constexpr int looks_at_once = 4;
    Count seen[looks_at_once];
    Count before = 0;
    for (Index tile = tile_ - 1;; tile -= looks_at_once) {
#pragma unroll
      for (int k = 0; k < looks_at_once; ++k) seen[k] = load_relaxed(state_of(larger(tile - k, 0), pass_));
#pragma unroll
      for (int k = 0; k < looks_at_once; ++k) {
        for (; seen[k] == 0; seen[k] = load_relaxed(state_of(tile - k, pass_))) pause();
        if (seen[k] >= is_prefix) return before + (seen[k] - is_prefix);
        before += seen[k] - 1;
      }
    }
  }

  void put(Side to, char* value, int rank) const {
    to.put(Index(Count(places()[digit_of(value)] + rank)), value);
  }

  void write_runs(Side to) const {
    char* value = LOCAL_VALUES(1);
    const int count = int(smaller(launch_.end - tile_ * block_size * width, block_size * width));
    for_each_below(int(pieces_of(count - thread(), block_size)), 0, [&](int k) {
      const int rank = k * int(block_size) + thread();
      copy(value, gathered(rank));
      put(to, value, rank);
    });
  }

  const Launch& launch_;
  const RadixScratch scratch_;
  const int pass_;
  int shift_ = 8 * pass_;
  int own_rows_ = 0;
  Index tile_ = 0;
};
