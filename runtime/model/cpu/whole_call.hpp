// What the runtime and the CPU's skeletons agree on.
#pragma once

namespace lambdajit::cpu {

// Where a call reads the most for each step. Only a hint for prefetching; zero if it is not known.
struct Input {
  unsigned long first;
  long stride;
};

struct WholeCall {
  const unsigned long* slots;
  void* arguments;
  long count;
  void* total;
  char* range;  // A sort's elements or a scan's output, if they lie side by side; else null.
  Input input;
  int threads;
  long grain;  // Steps in a block or piece, where that is free. Zero leaves it to the skeleton.

  // As `lambdajit_run_pieces` and `lambdajit_run_chain`.
  void (*run_pieces)(long count, int threads, void (*run)(void* data, long piece), void* data);
  void (*run_chain)(long blocks, int threads, void (*run)(void* data, unsigned phase, int thread, long block),
                    void* data);
  // Gives null, or bytes on a 64-byte boundary that last until the call ends, or the next use.
  char* (*allocate)(const WholeCall& call, long bytes);
};

// Of a sliceable skeleton. The last four parameters mean what they do in `lambdajit_call::run`. A map has no
// total: there the last one asks for the `streamable` outputs to be streamed.
using Entry = void (*)(const unsigned long* slots, void* arguments, long begin, long end, void* total,
                       bool fresh);

// Unless it is `done`, the skeleton has changed nothing.
enum class Ending : int { done, no_memory, not_a_number, ties };

}  // namespace lambdajit::cpu
