// Threads, warps and shared memory. Each `kernel_` function of a GPU skeleton becomes a kernel.
#pragma once

#include "../element.hpp"
#include "runtime/model/cuda/launch.hpp"

using namespace lambdajit::cuda;

#define GLOBAL __attribute__((address_space(1)))

extern "C" {
extern const Index width;  // Steps for each thread. In a map they are consecutive, so that accesses merge.
extern const Index block_size;
extern const Index is_light;    // A thread's steps are short enough to be written out one after the other.
extern const Index total_word;  // Where the call's initial total lies among the slots.
alignas(16) extern __attribute__((address_space(3))) char shared_bytes[];
}

inline constexpr unsigned whole_warp = ~0U;

inline int thread() { return __nvvm_read_ptx_sreg_tid_x(); }
inline int lane() { return thread() % 32; }
inline int warp() { return thread() / 32; }
inline int warps() { return int(block_size / 32); }
inline Index block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
inline Index blocks() { return __nvvm_read_ptx_sreg_nctaid_x(); }
inline Index grid_thread() { return block() * block_size + thread(); }
inline Index grid_threads() { return blocks() * block_size; }

template <class T = char>
T* global(Word address) {
  return (T*)reinterpret_cast<GLOBAL T*>(address);
}
template <class T = char>
T* shared(Index offset = 0) {
  return reinterpret_cast<T*>((char*)shared_bytes + offset);
}

inline Elements elements_of(const Launch& launch) {
  return {reinterpret_cast<void*>(launch.arguments), reinterpret_cast<const Word*>(&launch + 1)};
}

// Of the head of shared memory.
inline Index& block_word() { return *shared<Index>(); }
inline char* block_value(Index k, Index size = value_size) { return shared(16 + k * size); }

// A later piece of a call takes its total from the piece before it.
inline void get_initial_total(const Launch& launch, char* total) {
  if (launch.from != 0) return copy(total, global(launch.from));
  __builtin_memcpy(total, elements_of(launch).slots + total_word, value_size);
}

// Tiles are handed out as blocks start, so a block waits only for blocks that are running.
inline Index claim_tile(Word counter) {
  if (thread() == 0) block_word() = __nvvm_atom_add_gen_l(global<Index>(counter), 1);
  __syncthreads();
  return block_word();
}

inline void clear(char* local) { __builtin_memset(local, 0, (value_size + 3) / 4 * 4); }

inline void sync_warp() { __nvvm_bar_warp_sync(whole_warp); }
inline unsigned ballot(bool vote) { return __nvvm_vote_ballot_sync(whole_warp, vote); }
// How many of `lanes` come before this one.
inline int lanes_before(unsigned lanes) { return __builtin_popcount(lanes & ((1U << lane()) - 1)); }

// Gives each lane the local value of lane `source`, modulo 32.
inline void shuffle(char* to, const char* from, int source, Index size = value_size) {
#pragma unroll
  for (Index at = 0; at < size; at += 4) {
    int word = 0;
    __builtin_memcpy(&word, from + at, 4);
    word = __nvvm_shfl_sync_idx_i32(whole_warp, word, source, 31);
    __builtin_memcpy(to + at, &word, 4);
  }
}

template <class T>
T from_lane(T own, int source) {
  T other{};
  shuffle(reinterpret_cast<char*>(&other), reinterpret_cast<const char*>(&own), source, sizeof own);
  return other;
}

// The sum of `own` over the lanes up to this one.
template <class T>
T running_sum(T own) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const T other = from_lane(own, lane() - distance);
    if (lane() >= distance) own += other;
  }
  return own;
}

// Splits [begin, end) into whole groups of `width` steps, which start at multiples of it, and the few others.
struct Groups {
  explicit Groups(const Launch& launch)
      : begin(launch.begin),
        end(launch.end),
        first(Word(begin + width - 1) / width),
        count(larger(Word(end) / width - first, 0)) {}
  Index step_of(Index group) const { return (first + group) * width; }
  Index others() const { return end - begin - count * width; }
  Index other(Index k) const { return begin + k < first * width ? begin + k : begin + k + count * width; }

  Index begin, end, first, count;
};

// Packs the bytes that mark writes, each 0 or 1, into bits for the host.
extern "C" inline __attribute__((used)) void kernel_pack_marks(const Launch& launch) {
  if (grid_thread() >= launch.end) return;
  const auto* marks =
      static_cast<Word*>(__builtin_assume_aligned(global(launch.from), 16)) + 4 * grid_thread();
  unsigned bits = 0;
  for (int k = 0; k < 4; ++k) bits |= unsigned(marks[k] * 0x0102040810204080 >> 56) << (8 * k);
  global<unsigned>(launch.to)[grid_thread()] = bits;
}
