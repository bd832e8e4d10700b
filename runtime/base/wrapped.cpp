// What the runtime and the compiler, each with its LLVM and its copy of the C++ library, have in place of the
// usual functions. The version script keeps them from the program.
#include <llvm/Support/ErrorHandling.h>

#include <cstdlib>
#include <new>

#include "runtime/base/allocation.hpp"

// No static is ever destroyed. A call may then come from the program's last destructor, and exit need not
// wait for the compiler thread.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name.
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }

[[gnu::constructor]] static void take_failed_allocations() {
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { lambdajit::fail_allocation(); });
}

// The program's `operator new` need not be safe for threads, and may itself call an algorithm. The usual
// exception would pass through LLVM and leave it in disorder.
void* operator new(std::size_t size) {
  void* memory = std::malloc(size != 0 ? size : 1);
  if (memory == nullptr) lambdajit::fail_allocation();
  return memory;
}

void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return std::malloc(size != 0 ? size : 1);
}
void* operator new[](std::size_t size, const std::nothrow_t& tag) noexcept { return operator new(size, tag); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t) noexcept { std::free(memory); }
