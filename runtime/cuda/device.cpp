#include "runtime/cuda/device.hpp"

#include <array>

#include "runtime/cuda/backend.hpp"
#include "runtime/cuda/programs_use.hpp"
#include "runtime/support/rank.hpp"

namespace lambdajit::cuda {
namespace {

// Newest first, each with the first PTX and driver that have it. Memory ordering and independent threads,
// which atomics rest on, came with sm_70.
constexpr Target targets[] = {{120, 87, 12080}, {100, 87, 12080}, {90, 78, 11080}, {89, 78, 11080},
                              {86, 71, 11010},  {80, 70, 11000},  {75, 70, 11000}, {70, 70, 11000}};

enum Attribute {
  multiprocessor_count = 16,
  kernel_timeout = 17,
  compute_mode = 20,
  capability_major = 75,
  capability_minor = 76
};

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
  int& handle = device->handle_;
  int timeout = 0;
  int mode = 0;
  int major = 0;
  int minor = 0;
  std::array<char, 256> name{};
  if (llvm::Error error =
          in_turn([&] { return cu.device(&handle, index); },
                  [&] { return cu.device_name(name.data(), name.size() - 1, handle); },
                  [&] { return cu.device_attribute(&major, capability_major, handle); },
                  [&] { return cu.device_attribute(&minor, capability_minor, handle); },
                  [&] { return cu.device_attribute(&device->multiprocessors, multiprocessor_count, handle); },
                  [&] { return cu.device_attribute(&timeout, kernel_timeout, handle); },
                  [&] { return cu.device_attribute(&mode, compute_mode, handle); },
                  [&] { return cu.total_memory(&device->memory, handle); })) {
    return error;
  }
  device->index = index;
  device->has_watchdog = timeout != 0;
  device->is_exclusive = mode != 0;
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

  device->backend = make_backend(*device);
  return device;
}

// The driver numbers its allocations, and never uses a number twice. Gives zero once the pool's is gone.
std::uint64_t Device::identity_of_pool() const {
  enum { buffer_id = 7, invalid_context = 201, context_is_destroyed = 709 };
  int attribute = buffer_id;
  std::uint64_t identity = 0;
  void* value = &identity;
  const CurrentContext current(*this);
  const int code =
      driver().pointer_attributes.address(1, &attribute, &value, pool.lanes.front().counters.address());
  // Any other failure is a fault that the next use will report.
  return code == 0 ? identity : code == invalid_context || code == context_is_destroyed ? 0 : pool_identity_;
}

llvm::Error Device::connect() {
  if (pool_identity_ != 0 && identity_of_pool() == pool_identity_) return llvm::Error::success();
  pool = {};  // Nothing is freed: its addresses may be the program's by now.
  pool_identity_ = 0;
  ++connections;
  Context retained = nullptr;
  if (llvm::Error error = driver().retain_context(&retained, handle_)) return error;
  context = retained;
  const CurrentContext current(*this);
  if (llvm::Error error = pool.create()) return error;
  pool_identity_ = identity_of_pool();
  return llvm::Error::success();
}

bool Device::read(Address address, void* into, std::size_t size) const {
  const CurrentContext current(*this);
  return allocation_of(address) && driver().download_now.address(into, address, size) == 0;
}

}  // namespace lambdajit::cuda
