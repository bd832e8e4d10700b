// What the linker's --wrap puts in place of the C++ library's functions, for this library and its LLVM alone.
#include <new>

#include "runtime/support/survive.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
extern "C" {

// No static is ever destroyed. A call may then come from the program's last destructor, and exit need not
// wait for the compiler thread.
int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }

// `operator new` and `operator new[]`, whose exception would pass through LLVM and leave it in disorder.
void* __real__Znwm(std::size_t size);
void* __real__Znam(std::size_t size);

}  // extern "C"

namespace {

void* allocate_with(void* (*allocate)(std::size_t), std::size_t size) {
  try {
    return allocate(size);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a jump must not start in here.
  }
  lambdajit::fail_allocation();
}

}  // namespace

extern "C" void* __wrap__Znwm(std::size_t size) { return allocate_with(__real__Znwm, size); }
extern "C" void* __wrap__Znam(std::size_t size) { return allocate_with(__real__Znam, size); }
// NOLINTEND(bugprone-reserved-identifier)
