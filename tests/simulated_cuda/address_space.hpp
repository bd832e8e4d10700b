// Device addresses. They come from a range reserved without access rights, so the host cannot read
// them and no host pointer is ever one. The bytes live elsewhere and are reached through find().
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace simulated_cuda {

// Fills all fresh memory. It is huge as an integer and as a float, so it shows in a result.
inline constexpr unsigned char garbage_byte = 0x7B;
inline constexpr uint64_t garbage_word = 0x0101010101010101 * garbage_byte;

constexpr uint64_t round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

enum class Use { device, pinned, managed, variable, constant };

struct Allocation {
  uint64_t base = 0;
  uint64_t size = 0;
  unsigned char* bytes = nullptr;
  Use use = Use::device;
  int device = 0;
  uint64_t serial = 0;

  bool is_on_host() const { return use == Use::pinned || use == Use::managed; }
  bool holds(uint64_t address, uint64_t length) const {
    return address - base < size && length <= size - (address - base);
  }
  unsigned char* at(uint64_t address) const { return bytes + (address - base); }
};

class AddressSpace {
 public:
  static constexpr uint64_t window_size = uint64_t{1} << 32;

  AddressSpace();

  // A pinned or managed allocation has its host address as its base, as under unified addressing.
  const Allocation& allocate(uint64_t size, Use use, int device);
  void release(uint64_t base);
  void release_all(int device);
  const Allocation* find(uint64_t address) const;
  uint64_t used(int device) const;

  // Where shared and local memory appear among generic addresses.
  uint64_t shared_window() const { return start_; }
  uint64_t local_window() const { return start_ + window_size; }

 private:
  uint64_t unused_range(uint64_t size);

  uint64_t start_ = 0;
  uint64_t end_ = 0;
  uint64_t cursor_ = 0;
  uint64_t serial_ = 0;
  std::map<uint64_t, Allocation> allocations_;
};

// Guarded by the driver's lock.
AddressSpace& address_space();

}  // namespace simulated_cuda
