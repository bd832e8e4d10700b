// Threads for the CPU's skeletons. Each has one entry, `Ending kernel_run(const WholeCall&)`.
#pragma once

#include "../element.hpp"
#include "runtime/model/cpu/whole_call.hpp"

using namespace lambdajit::cpu;

enum Phase : unsigned { gathering, advancing, scattering };

inline Elements elements_of(const WholeCall& call) { return {call.arguments, call.slots}; }
// In a function that loops: its own copy of the slots, which no store can reach, and so stay in registers.
#define OWN_SLOTS(elements) with_slots_in(LOCAL_BYTES(8 * slot_count), elements)
extern "C" const Index slot_count;
inline Elements with_slots_in(char* room, Elements elements) {
  return {elements.arguments, static_cast<Word*>(__builtin_memcpy(room, elements.slots, 8 * slot_count))};
}

inline Index round_up(Index value, Index unit) { return pieces_of(value, unit) * unit; }

// Calls `run(piece, begin, end)` for pieces of `size` steps, which start in order.
template <class Run>
void in_pieces(const WholeCall& call, int threads, Index count, Index size, Run run) {
  auto on_piece = [&](Index piece) { run(piece, piece * size, smaller(count, (piece + 1) * size)); };
  call.run_pieces(
      pieces_of(count, size), threads,
      [](void* data, Index piece) { (*static_cast<decltype(on_piece)*>(data))(piece); }, &on_piece);
}

// Calls `run(phase, thread, begin, end)` for blocks of `size` steps.
template <class Run>
void in_chain(const WholeCall& call, Index size, Run run) {
  auto on_block = [&](unsigned phase, int thread, Index block) {
    run(Phase(phase), thread, block * size, smaller(call.count, (block + 1) * size));
  };
  call.run_chain(
      pieces_of(call.count, size), call.threads,
      [](void* data, unsigned phase, int thread, Index block) {
        (*static_cast<decltype(on_block)*>(data))(phase, thread, block);
      },
      &on_block);
}
