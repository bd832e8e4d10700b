#include "runtime/device/cuda/programs_use.hpp"

#include <link.h>
#include <llvm/Support/Path.h>

#include <array>
#include <atomic>

#include "runtime/base/clock.hpp"
#include "runtime/base/program_state.hpp"

namespace lambdajit::cuda {
namespace {

// By name, since asking the loader for a library that is not there would search the disk.
bool has_program_loaded_driver(bool is_urgent) {
  constinit static std::atomic<std::int64_t> next_look = 0;  // Looking takes the loader's lock.
  if (!is_urgent && roughly_now() < next_look.load(std::memory_order_relaxed)) return false;
  const ProgramState program_state;
  const auto is_driver = [](dl_phdr_info* library, std::size_t, void*) {
    return int(llvm::sys::path::filename(library->dlpi_name).starts_with("libcuda.so"));
  };
  if (dl_iterate_phdr(is_driver, nullptr) != 0 && adopt_programs_driver()) return true;
  next_look = roughly_now() + 8 * millisecond;  // Less than a real driver takes to make a context.
  return false;
}

}  // namespace

std::optional<int> callers_device(bool is_urgent) {
  if (!is_driver_loaded() && !has_program_loaded_driver(is_urgent)) return std::nullopt;
  const ProgramState program_state;
  int device = 0;
  return driver().current_device.address(&device) == 0 ? std::optional(device) : std::nullopt;
}

std::optional<Allocation> allocation_of(Address address) {
  enum { memory_type = 2, is_managed = 8, ordinal = 9, range_start = 11, range_size = 12, device_memory = 2 };
  unsigned type = 0;
  unsigned managed = 0;
  int device = 0;
  std::int64_t start = 0;
  std::int64_t size = 0;
  std::array<int, 5> attributes{memory_type, is_managed, ordinal, range_start, range_size};
  std::array<void*, 5> values{&type, &managed, &device, &start, &size};
  // Unlike the call for one attribute, this succeeds for memory that the driver has never seen.
  const int code = driver().pointer_attributes.address(5, attributes.data(), values.data(), address);
  if (code != 0 || type != device_memory) return std::nullopt;
  return Allocation{{start, start + size}, device, managed != 0};
}

void await_default_streams() {
  enum { legacy = 1, per_thread = 2 };
  // A failure will show again when the call queues its own work.
  for (const std::uintptr_t stream : {legacy, per_thread})
    driver().synchronise.address(reinterpret_cast<Stream>(stream));
}

}  // namespace lambdajit::cuda
