#include "ptx/meter.hpp"

#include <algorithm>
#include <set>

#include "ptx/thread.hpp"

namespace simulated_cuda {
namespace {

constexpr uint32_t sector_size = 32;
constexpr uint32_t banks = 32;
constexpr uint32_t bank_width = 4;

}  // namespace

void Meter::access(const Thread& thread, Space space, uint64_t address, uint32_t size, bool writes) {
  OpenBlock& block = blocks_[thread.block->index];
  Progress& own = block.threads[thread.index];
  const std::tuple key(thread.index / warp_size, own.meetings, &thread.current(),
                       own.accesses[&thread.current()]++);
  block.requests.try_emplace(key, Request{space, size, writes, {}})
      .first->second.lanes.emplace_back(thread.lane(), address);
}

void Meter::meet(const Thread& thread) {
  Progress& own = blocks_[thread.block->index].threads[thread.index];
  ++own.meetings;
  own.accesses.clear();
}

void Meter::finish_block(uint64_t block) {
  for (const auto& [key, request] : blocks_[block].requests)
    request.space == Space::shared ? count_shared(request) : count_global(request);
  blocks_.erase(block);
}

void Meter::count_global(const Request& request) {
  std::set<uint64_t> sectors;
  for (const auto& [lane, address] : request.lanes) sectors.insert(address / sector_size);
  (request.writes ? counts_.bytes_written : counts_.bytes_read) += long(request.size * request.lanes.size());
  (request.writes ? counts_.sectors_written : counts_.sectors_read) += long(sectors.size());
}

// The banks serve 128 bytes at a time, so wide accesses go by half or quarter warps.
void Meter::count_shared(const Request& request) {
  const uint32_t words = std::max(request.size / bank_width, 1U);
  std::map<uint32_t, std::array<std::set<uint64_t>, banks>> phases;
  for (const auto& [lane, address] : request.lanes) {
    for (uint64_t word = address / bank_width; word < address / bank_width + words; ++word)
      phases[lane * words / banks][word % banks].insert(word);
  }
  for (const auto& [phase, in_banks] : phases) {
    ++counts_.shared_requests;
    counts_.bank_conflicts += long(std::ranges::max(in_banks, {}, &std::set<uint64_t>::size).size() - 1);
  }
}

}  // namespace simulated_cuda
