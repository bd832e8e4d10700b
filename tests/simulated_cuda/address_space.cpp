// Hands out addresses in rising order with gaps, so that a stale or overrun pointer hits nothing.
#include "address_space.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "error.hpp"

namespace simulated_cuda {
namespace {

constexpr uint64_t gap = 64 << 10;
constexpr uint64_t windows_size = 2 * AddressSpace::window_size;
constexpr uint64_t host_page = 4096;
// The least the real driver gives. Odd multiples of it expose code that counts on more.
constexpr uint64_t alignment = 256;

}  // namespace

AddressSpace::AddressSpace() {
  for (uint64_t size = uint64_t{128} << 30; size > windows_size; size /= 2) {
    void* range = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) continue;
    start_ = reinterpret_cast<uint64_t>(range);
    end_ = start_ + size;
    cursor_ = start_ + windows_size;
    return;
  }
  throw Error{out_of_memory, "cannot reserve the device address range"};
}

uint64_t AddressSpace::unused_range(uint64_t size) {
  bool wrapped = false;
  while (true) {
    const uint64_t base = round_up(cursor_ + gap, host_page) + alignment;
    if (base + size + gap > end_) {
      require(!wrapped, out_of_memory);
      wrapped = true;
      cursor_ = start_ + windows_size;
      continue;
    }
    const auto next = allocations_.lower_bound(cursor_);
    if (next == allocations_.end() || next->first >= base + size + gap) {
      cursor_ = base + size;
      return base;
    }
    cursor_ = next->first + next->second.size;
  }
}

const Allocation& AddressSpace::allocate(uint64_t size, Use use, int device) {
  require(size < end_ - start_, out_of_memory);
  const bool pinned = Allocation{.use = use}.is_on_host();
  uint64_t base = pinned ? 0 : unused_range(size);
  void* bytes = nullptr;
  require(posix_memalign(&bytes, pinned ? host_page : alignof(std::max_align_t), size) == 0, out_of_memory);
  std::memset(bytes, garbage_byte, size);
  if (pinned) base = reinterpret_cast<uint64_t>(bytes);
  return allocations_[base] = {base, size, static_cast<unsigned char*>(bytes), use, device, ++serial_};
}

void AddressSpace::release(uint64_t base) {
  if (auto node = allocations_.extract(base)) std::free(node.mapped().bytes);
}

void AddressSpace::release_all(int device) {
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    const Allocation& allocation = (next++)->second;
    if (allocation.device == device) release(allocation.base);
  }
}

const Allocation* AddressSpace::find(uint64_t address) const {
  auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const Allocation& allocation = (--after)->second;
  return allocation.holds(address, 1) ? &allocation : nullptr;
}

uint64_t AddressSpace::used(int device) const {
  uint64_t total = 0;
  for (const auto& [base, allocation] : allocations_) {
    if (allocation.device == device && allocation.use == Use::device) total += allocation.size;
  }
  return total;
}

AddressSpace& address_space() {
  static auto* const space = new AddressSpace;  // Never destroyed: static destructors may still call in.
  return *space;
}

}  // namespace simulated_cuda
