#include "runtime/region/onlookers.hpp"

#include <dlfcn.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Path.h>
#include <unwind.h>

#include <csignal>
#include <cstring>
#include <ostream>

#include "runtime/base/guest.hpp"
#include "runtime/base/machine.hpp"
#include "runtime/base/readable.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::region {
namespace {

// A program may hold its own copy of a table of virtual functions, so this looks at the first of them.
bool is_of_system_class(const void* object) {
  return is_in_system_library(**static_cast<const std::uintptr_t* const*>(object));
}

// An MPI library handles the signals of a crash only to print the stack.
bool only_reports_crash(int signal, const struct sigaction& action) {
  Dl_info found{};
  if (!llvm::is_contained({SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}, signal) ||
      dladdr(reinterpret_cast<const void*>(action.sa_handler), &found) == 0)
    return false;
  const llvm::StringRef library = llvm::sys::path::filename(found.dli_fname);
  return library.starts_with("libopen-pal.") || library.starts_with("libucs.");
}

}  // namespace

bool has_fences(const void* function) {
  constexpr std::size_t size = sizeof format::has_fences - 1;
  const auto address = reinterpret_cast<std::uintptr_t>(function);
  return address >= page_size && (address % page_size >= size || is_page_readable(address - size)) &&
         std::memcmp(static_cast<const char*>(function) - size, format::has_fences, size) == 0;
}

bool is_inside_fenced_code(const void* address) {
  return has_fences(_Unwind_FindEnclosingFunction(const_cast<void*>(address)));
}

bool may_be_looked_at() {
  static const bool is_debugged = has_debugger();
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN && !only_reports_crash(signal, action))
      return true;
  }
  return is_debugged;
}

bool has_system_allocator() { return is_in_system_library(reinterpret_cast<std::uintptr_t>(&std::free)); }

bool is_plain_stream(const void* stream) {
  const auto& output = *static_cast<const std::ostream*>(stream);
  return output.exceptions() == std::ios::goodbit && output.rdbuf() != nullptr &&
         is_of_system_class(output.rdbuf()) && (output.tie() == nullptr || is_plain_stream(output.tie()));
}

}  // namespace lambdajit::region
