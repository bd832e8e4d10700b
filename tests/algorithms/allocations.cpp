#include "tests/algorithms/allocations.hpp"

#include <malloc.h>

#include <algorithm>
#include <limits>
#include <new>

void* library_malloc(std::size_t size) noexcept __asm__("__libc_malloc");
void library_free(void* memory) noexcept __asm__("__libc_free");

namespace {

struct Account {
  int grants_left = std::numeric_limits<int>::max();
  std::ptrdiff_t held = 0;
  std::ptrdiff_t peak = 0;
};

thread_local Account* account = nullptr;

struct Watch : Account {
  Watch() { account = this; }
  ~Watch() { account = nullptr; }
};

std::ptrdiff_t large_size_of(void* memory) {
  const std::size_t size = malloc_usable_size(memory);
  return size >= lambdajit::test::large_allocation ? std::ptrdiff_t(size) : 0;
}

}  // namespace

extern "C" void* malloc(std::size_t size) noexcept {
  if (account == nullptr) return library_malloc(size);
  if (size >= lambdajit::test::large_allocation && account->grants_left-- <= 0) return nullptr;
  void* memory = library_malloc(size);
  account->held += large_size_of(memory);
  account->peak = std::max(account->peak, account->held);
  return memory;
}

extern "C" void free(void* ptr) noexcept {
  if (account != nullptr) account->held -= large_size_of(ptr);
  library_free(ptr);
}

namespace lambdajit::test {

std::size_t peak_memory_of(const std::function<void()>& code) {
  Watch watch;
  code();
  return watch.peak;
}

bool runs_out_of_memory(int granted, const std::function<void()>& code) {
  Watch watch;
  watch.grants_left = granted;
  try {
    code();
  } catch (const std::bad_alloc&) {
    return true;
  }
  return false;
}

}  // namespace lambdajit::test
