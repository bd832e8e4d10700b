// The entry points that allocate, copy, fill and describe memory.
#include <cstring>

#include "address_space.hpp"
#include "driver/driver.hpp"

using namespace simulated_cuda;

namespace {

uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

uint64_t free_memory() {
  return driver().memory() - std::min(driver().memory(), address_space().used(current_context().device));
}

// Freeing waits for the device, as it does with the real driver. So queued work never outlives its memory.
void free_allocation(uint64_t address, Use use) {
  if (address == 0) return;
  const Allocation* allocation = address_space().find(address);
  require(allocation != nullptr && allocation->base == address &&
          (allocation->use == use || (allocation->use == Use::managed && use == Use::device)));
  for (const auto& context : driver().contexts) context->drain();
  current_context().synchronize_all();
  address_space().release(address);
}

unsigned char* device_bytes(uint64_t address, size_t size) {
  const Allocation* allocation = address_space().find(address);
  require(allocation != nullptr && allocation->holds(address, size));
  return allocation->at(address);
}

// Checks the host side of a copy and returns whether it is pinned.
bool check_host_range(const void* pointer, size_t size) {
  require(pointer != nullptr);
  const Allocation* allocation = address_space().find(address_of(pointer));
  require(allocation == nullptr ||
          (allocation->is_on_host() && allocation->holds(address_of(pointer), size)));
  return allocation != nullptr;
}

void queue_copy(void* to, const void* from, size_t size, CUstream stream) {
  current_context().enqueue(stream, [=] { std::memmove(to, from, size); });
}

// Pageable memory is staged at once. Pinned memory is read only when the copy runs.
void queue_upload(uint64_t address, const void* from, size_t size, CUstream stream) {
  unsigned char* to = device_bytes(address, size);
  if (check_host_range(from, size)) return queue_copy(to, from, size, stream);
  current_context().enqueue(stream, [to, staged = std::string(static_cast<const char*>(from), size)] {
    staged.copy(reinterpret_cast<char*>(to), staged.size());
  });
}

void queue_download(void* to, uint64_t address, size_t size, CUstream stream) {
  check_host_range(to, size);
  queue_copy(to, device_bytes(address, size), size, stream);
}

void queue_fill(uint64_t address, unsigned char value, size_t size, CUstream stream) {
  current_context().enqueue(stream, [=, to = device_bytes(address, size)] { std::memset(to, value, size); });
}

// A transfer of no bytes succeeds whatever its pointers are.
template <typename Body>
CUresult transfer(std::string_view function, size_t size, Body body) {
  return enter(function, Needs::context, [&] {
    if (size != 0) body();
  });
}

// Memory that the driver does not know has no allocation, and gets the null value of each attribute.
void put_pointer_attribute(void* value, int attribute, uint64_t address, const Allocation* allocation) {
  const bool known = allocation != nullptr;
  const bool pinned = known && allocation->use == Use::pinned;
  auto* narrow = static_cast<int*>(value);
  auto* wide = static_cast<uint64_t*>(value);
  switch (attribute) {
    case 1: return put(wide, known ? address_of(&driver().context_of(allocation->device)) : 0);  // CONTEXT
    case 2: return put(narrow, pinned ? 1 : known ? 2 : 0);                // MEMORY_TYPE
    case 3: return put(wide, known ? address : 0);                         // DEVICE_POINTER
    case 4: return put(wide, pinned ? address : 0);                        // HOST_POINTER
    case 7: return put(wide, known ? allocation->serial : 0);              // BUFFER_ID
    case 8: return put(narrow, known && allocation->use == Use::managed);  // IS_MANAGED
    case 9: return put(narrow, known ? allocation->device : -2);           // DEVICE_ORDINAL
    case 11: return put(wide, known ? allocation->base : 0);               // RANGE_START_ADDR
    case 12: return put(wide, known ? allocation->size : 0);               // RANGE_SIZE
    default: throw Error{invalid_value, {}};
  }
}

}  // namespace

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  return enter(__func__, Needs::context, [&] {
    if (free != nullptr) *free = free_memory();
    if (total != nullptr) *total = driver().memory();
  });
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  return enter(__func__, Needs::context, [&] {
    require(address != nullptr && size != 0);
    require(size <= free_memory(), out_of_memory);
    *address = address_space().allocate(size, Use::device, current_context().device).base;
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  return enter(__func__, Needs::context, [&] {
    require(address != nullptr && size != 0 && (flags == 1 || flags == 2));
    *address = address_space().allocate(size, Use::managed, current_context().device).base;
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return enter(__func__, Needs::context, [&] { free_allocation(address, Use::device); });
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  return enter(__func__, Needs::context, [&] {
    require(pointer != nullptr && flags < 8);
    *pointer =
        size == 0 ? nullptr : address_space().allocate(size, Use::pinned, current_context().device).bytes;
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return enter(__func__, Needs::context, [&] { free_allocation(address_of(pointer), Use::pinned); });
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size) {
  return transfer(__func__, size, [&] {
    current_context().synchronize(nullptr);
    queue_upload(to, from, size, nullptr);
    // From pageable memory the call promises only that the source has been read.
    if (check_host_range(from, size)) current_context().synchronize(nullptr);
  });
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) {
  return transfer(__func__, size, [&] {
    queue_download(to, from, size, nullptr);
    current_context().synchronize(nullptr);
  });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return transfer(__func__, size, [&] { queue_upload(to, from, size, stream); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return transfer(__func__, size, [&] { queue_download(to, from, size, stream); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return transfer(__func__, size,
                  [&] { queue_copy(device_bytes(to, size), device_bytes(from, size), size, stream); });
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t size) {
  return transfer(__func__, size, [&] {
    queue_fill(to, value, size, nullptr);
    if (address_space().find(to)->use == Use::pinned) current_context().synchronize(nullptr);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream) {
  return transfer(__func__, size, [&] { queue_fill(to, value, size, stream); });
}

CUresult cuPointerGetAttribute(void* value, int attribute, CUdeviceptr address) {
  return enter(__func__, Needs::init, [&] {
    const Allocation* allocation = address_space().find(address);
    require(allocation != nullptr);
    put_pointer_attribute(value, attribute, address, allocation);
  });
}

CUresult cuPointerGetAttributes(unsigned count, int* attributes, void** values, CUdeviceptr address) {
  return enter(__func__, Needs::init, [&] {
    require(count > 0 && attributes != nullptr && values != nullptr);
    for (unsigned index = 0; index < count; ++index) {
      put_pointer_attribute(values[index], attributes[index], address, address_space().find(address));
    }
  });
}
