#include "runtime/device/cuda/gpu.hpp"

#include <array>

#include "runtime/base/rank.hpp"
#include "runtime/device/cuda/mirror.hpp"
#include "runtime/device/cuda/programs_use.hpp"
#include "runtime/device/cuda/residence.hpp"

namespace lambdajit::cuda {
namespace {

// Newest first, each with the first PTX and driver that have it. Memory ordering and independent threads,
// which atomics rest on, came with sm_70.
constexpr Architecture targets[] = {{120, 87, 12080}, {100, 87, 12080}, {90, 78, 11080}, {89, 78, 11080},
                                    {86, 71, 11010},  {80, 70, 11000},  {75, 70, 11000}, {70, 70, 11000}};

enum Attribute {
  multiprocessor_count = 16,
  kernel_timeout = 17,
  compute_mode = 20,
  capability_major = 75,
  capability_minor = 76
};

llvm::Expected<std::unique_ptr<Gpu>> open(int index) {
  llvm::Expected<int> version = start_driver();
  if (!version) return version.takeError();
  const Driver& cu = driver();
  int count = 0;
  if (llvm::Error error = cu.device_count(&count)) return error;
  if (index < 0) index = this_rank().local_index % std::max(count, 1);
  if (index >= count) {
    return llvm::createStringError("there is no device %d: the NVIDIA driver found %d", index, count);
  }

  auto device = std::make_unique<CudaGpu>();
  int& handle = device->handle;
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
  device->model = name.data();
  device->capability = 10 * major + minor;
  const Architecture* target = std::ranges::find_if(targets, [&](const Architecture& candidate) {
    return candidate.number <= device->capability && candidate.driver_version <= *version;
  });
  if (target == std::end(targets)) {
    return llvm::createStringError(
        "the device %s is too old: it has compute capability %d.%d, and 7.0 is needed", name.data(), major,
        minor);
  }
  // From PTX 8.3 on, a widened load says which bytes it needs, so checkers do not take it for an overrun.
  device->architecture = {target->number, std::max(target->ptx, *version >= 12030 ? 83 : 0), *version};
  return device;
}

}  // namespace

// The driver numbers its allocations, and never uses a number twice. Gives zero once the pool's is gone.
std::uint64_t CudaGpu::identity_of_pool() const {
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

llvm::Error CudaGpu::connect() {
  if (pool_identity_ != 0 && identity_of_pool() == pool_identity_) return llvm::Error::success();
  pool = {};  // Nothing is freed: its addresses may be the program's by now.
  pool_identity_ = 0;
  ++connections;
  Context retained = nullptr;
  if (llvm::Error error = driver().retain_context(&retained, handle)) return error;
  context = retained;
  const CurrentContext current(*this);
  if (llvm::Error error = pool.create()) return error;
  pool_identity_ = identity_of_pool();
  return llvm::Error::success();
}

bool CudaGpu::read(std::uintptr_t address, void* into, std::size_t size) const {
  const CurrentContext current(*this);
  return allocation_of(address) && driver().download_now.address(into, address, size) == 0;
}

Residence CudaGpu::locate(const Summary& summary, Evaluation& evaluation) const {
  const CurrentContext current(*this);
  return find_resident(index, summary, evaluation);
}

llvm::Error CudaGpu::take_hold() { return Turn(*this).check(); }

void CudaGpu::await_program() {
  const Turn turn(*this);
  await_default_streams();
}

bool CudaGpu::is_named_by(const lambdajit_call& call) const {
  const CurrentContext current(*this);
  return mentions_device_memory(call);
}

std::unique_ptr<Mirror> CudaGpu::make_mirror(Trace* trace, int threads) {
  return std::make_unique<DeviceMirror>(*this, Transfer(trace, threads));
}

}  // namespace lambdajit::cuda

namespace lambdajit {

llvm::Expected<std::unique_ptr<Gpu>> Gpu::open(int index) { return cuda::open(index); }

std::optional<int> Gpu::of_caller(bool is_urgent) { return cuda::callers_device(is_urgent); }

bool Gpu::is_needed_by(const lambdajit_call& call, const Summary* summary, int callers) {
  if (summary == nullptr) return cuda::mentions_device_memory(call);
  bool reads_there = false;
  Evaluation evaluation(*summary, call, [&](std::uintptr_t address, void*, std::size_t) {
    reads_there = reads_there || cuda::allocation_of(address);
    return false;
  });
  evaluation.narrow_to(0, call.steps);
  return (reads_there && evaluation.unreadable_slot != absent) ||
         cuda::find_resident(callers, *summary, evaluation).is_beyond_host;
}

}  // namespace lambdajit
