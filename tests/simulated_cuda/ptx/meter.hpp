// Counts what a launch would ask of a GPU's memory. Threads run in turns here, so a warp's request is put
// together afterwards: from each lane's nth access by one instruction since the warp last met.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "control.h"
#include "ptx/program.hpp"

namespace simulated_cuda {

class Meter {
 public:
  explicit Meter(simulated_cuda_counts& counts) : counts_(counts) { ++counts.launches; }

  void access(const Thread& thread, Space space, uint64_t address, uint32_t size, bool writes);
  // An atomic, relaxed or volatile access to global memory.
  void signal(uint32_t size) { counts_.signal_bytes += size; }
  void fence() { ++counts_.fences; }
  void barrier() { ++counts_.barriers; }
  // At a barrier or a warp instruction.
  void meet(const Thread& thread);
  void finish_block(uint64_t block);

 private:
  struct Request {
    Space space;
    uint32_t size;
    bool writes;
    std::vector<std::pair<uint32_t, uint64_t>> lanes;  // Each with its address.
  };
  struct Progress {
    uint32_t meetings = 0;
    std::unordered_map<const Instruction*, uint32_t> accesses;
  };
  struct OpenBlock {
    std::unordered_map<uint32_t, Progress> threads;
    // By warp, meetings, instruction and n.
    std::map<std::tuple<uint32_t, uint32_t, const Instruction*, uint32_t>, Request> requests;
  };

  void count_global(const Request& request);
  void count_shared(const Request& request);

  simulated_cuda_counts& counts_;
  std::map<uint64_t, OpenBlock> blocks_;
};

}  // namespace simulated_cuda
