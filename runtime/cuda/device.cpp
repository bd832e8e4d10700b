#include "runtime/cuda/device.hpp"

#include <array>

#include "runtime/cuda/backend.hpp"
#include "runtime/support/rank.hpp"

namespace lambdajit::cuda {
namespace {

// Newest first, each with the first PTX and driver that have it. Memory ordering and independent threads,
// which atomics rest on, came with sm_70.
constexpr Target targets[] = {{120, 87, 12080}, {100, 87, 12080}, {90, 78, 11080}, {89, 78, 11080},
                              {86, 71, 11010},  {80, 70, 11000},  {75, 70, 11000}, {70, 70, 11000}};

enum Attribute { multiprocessor_count = 16, capability_major = 75, capability_minor = 76 };

}  // namespace

llvm::Expected<std::unique_ptr<Device>> Device::open(int index) {
  llvm::Expected<int> version = start_driver();
  if (!version) return version.takeError();
  const Driver& cu = driver();
  int count = 0;
  if (llvm::Error error = cu.device_count(&count)) return error;
  if (index < 0) index = this_rank().local_index % std::max(count, 1);
  if (index >= count) {
    return llvm::createStringError("there is no device %d: the NVIDIA driver found %d", index, count);
  }

  auto device = std::make_unique<Device>();
  int handle = 0;
  int major = 0;
  int minor = 0;
  std::array<char, 256> name{};
  if (llvm::Error error =
          in_turn([&] { return cu.device(&handle, index); },
                  [&] { return cu.device_name(name.data(), name.size() - 1, handle); },
                  [&] { return cu.device_attribute(&major, capability_major, handle); },
                  [&] { return cu.device_attribute(&minor, capability_minor, handle); },
                  [&] { return cu.device_attribute(&device->multiprocessors, multiprocessor_count, handle); },
                  [&] { return cu.total_memory(&device->memory, handle); })) {
    return error;
  }
  device->index = index;
  device->name = name.data();
  device->capability = 10 * major + minor;
  const Target* target = std::ranges::find_if(targets, [&](const Target& candidate) {
    return candidate.architecture <= device->capability && candidate.driver_version <= *version;
  });
  if (target == std::end(targets)) {
    return llvm::createStringError(
        "the device %s is too old: it has compute capability %d.%d, and 7.0 is needed", name.data(), major,
        minor);
  }
  // From PTX 8.3 on, a widened load says which bytes it needs, so checkers do not take it for an overrun.
  device->target = {target->architecture, std::max(target->ptx, *version >= 12030 ? 83 : 0), *version};

  if (llvm::Error error = cu.retain_context(&device->context, handle)) return error;
  const CurrentContext current(*device);
  if (llvm::Error error = device->pool.create()) return error;
  device->backend = make_backend(*device);
  return device;
}

std::optional<Allocation> Device::allocation_of(Address address) const {
  enum { memory_type = 2, ordinal = 9, range_start = 11, range_size = 12, device_memory = 2 };
  unsigned type = 0;
  int device = 0;
  std::int64_t start = 0;
  std::int64_t size = 0;
  std::array<int, 4> attributes{memory_type, ordinal, range_start, range_size};
  std::array<void*, 4> values{&type, &device, &start, &size};
  const CurrentContext current(*this);
  // Unlike the call for one attribute, this succeeds for memory that the driver has never seen.
  const int code = driver().pointer_attributes.address(4, attributes.data(), values.data(), address);
  if (code != 0 || type != device_memory) return std::nullopt;
  return Allocation{{start, start + size}, device};
}

bool Device::read(Address address, void* into, std::size_t size) const {
  const CurrentContext current(*this);
  return allocation_of(address) && driver().download_now.address(into, address, size) == 0;
}

}  // namespace lambdajit::cuda
