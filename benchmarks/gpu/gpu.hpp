// The benchmark's own use of the driver, on the primary context of the first device.
#pragma once

#include <cstddef>
#include <string>

namespace gpu {

// Gives the device's name. Like the rest, throws on failure.
std::string start();
bool is_simulated();

class Memory {
 public:
  explicit Memory(std::size_t size);
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  void* address() const { return address_; }
  // Each returns once the bytes have arrived.
  void upload(const void* from) const;
  void download(void* into, std::size_t size) const;

 private:
  void* address_ = nullptr;
  std::size_t size_;
};

}  // namespace gpu
