// How blocks tell each other things. Clang's own forms have the scope of the system, or a dearer fence.
#pragma once

#include "threads.hpp"

inline unsigned load_relaxed(const unsigned* address) {
  unsigned value;
  asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(value) : "l"(address));
  return value;
}
inline Word load_relaxed(const Word* address) {
  Word value;
  asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(value) : "l"(address));
  return value;
}
inline void store_relaxed(unsigned* address, unsigned value) {
  asm volatile("st.relaxed.gpu.b32 [%0], %1;" : : "l"(address), "r"(value));
}
inline void store_relaxed(Word* address, Word value) {
  asm volatile("st.relaxed.gpu.b64 [%0], %1;" : : "l"(address), "l"(value));
}

// Between two looks at a word that another block has yet to write. Looking delays that write.
inline void pause() { asm volatile("nanosleep.u32 100;"); }

inline Counters& counters_of(const Launch& launch) { return *global<Counters>(launch.counters); }

// For one thread of each block, as its last act. The last to come sees all that the others have written.
inline bool finishes_last(const Launch& launch) {
  if (blocks() == 1) return true;
  Word* finished = &counters_of(launch).finished_blocks;
  Index before;
  asm volatile("atom.acq_rel.gpu.add.u64 %0, [%1], 1;" : "=l"(before) : "l"(finished) : "memory");
  if (before != blocks() - 1) return false;
  *finished = 0;
  return true;
}
