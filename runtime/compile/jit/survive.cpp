#include "runtime/compile/jit/survive.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/ErrorHandling.h>

#include <csetjmp>
#include <cstdio>
#include <utility>

#include "runtime/base/allocation.hpp"

namespace lambdajit {
namespace {

struct Escape {
  bool takes_failed_allocations;
  std::jmp_buf target;
};

// This puts all the library's `thread_local`s where using them allocates nothing. Otherwise a lack of memory
// would end the process.
[[gnu::tls_model("initial-exec")]] constinit thread_local Escape* innermost = nullptr;
// Of the compiler thread alone.
constinit const char* message = nullptr;
constinit bool memory_ran_out = false;

[[noreturn]] void jump(const char* why) {
  if (innermost == nullptr) {
    std::fprintf(stderr, "lambdajit: %s\n", why);
    std::abort();
  }
  message = why;
  std::longjmp(innermost->target, 1);
}

// The handler belongs to this library's own copy of LLVM.
[[gnu::constructor]] void install_handler() {
  llvm::install_fatal_error_handler(
      [](void*, const char* why, bool) { abandon(std::string("LLVM gave up: ") + why); });
}

llvm::Error run_with(Escape escape, llvm::function_ref<llvm::Error()> work) {
  const llvm::scope_exit restore([outer = std::exchange(innermost, &escape)] { innermost = outer; });
  if (setjmp(escape.target) == 0) return work();
  escape.takes_failed_allocations = false;
  return llvm::createStringError(llvm::Twine(message));
}

}  // namespace

llvm::Error survive_fatal_errors(llvm::function_ref<llvm::Error()> work) {
  if (memory_ran_out) return llvm::createStringError("the compiler stopped when it ran out of memory");
  try {
    return run_with({.takes_failed_allocations = false}, work);
  } catch (const std::bad_alloc&) {
    memory_ran_out = true;
    throw;
  } catch (const std::exception& failure) {
    return llvm::createStringError(llvm::Twine(failure.what()));
  }
}

llvm::Error run_abandonable(llvm::function_ref<llvm::Error()> work) {
  return run_with({.takes_failed_allocations = true}, work);
}

void abandon(const std::string& why) {
  static std::string kept;
  jump((kept = why).c_str());
}

void fail_allocation() {
  if (innermost == nullptr || !innermost->takes_failed_allocations) throw std::bad_alloc();
  memory_ran_out = true;
  jump(out_of_memory);
}

}  // namespace lambdajit
