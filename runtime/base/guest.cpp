#include "runtime/base/guest.hpp"

#include <dlfcn.h>
#include <link.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Path.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <new>

namespace lambdajit {
namespace {

constinit cpu_set_t cores{};

[[gnu::constructor]] void note_cores() {
  if (sched_getaffinity(getpid(), sizeof cores, &cores) != 0) CPU_ZERO(&cores);
}

// glibc would read all of /proc/self/maps, which takes longer than the rest of a first call. The kernel puts
// the program's path at the top of the stack, and maps nothing in the 128 MiB below.
Span main_stack() {
  constexpr std::int64_t page = 4096;
  rlimit limit{};
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (gettid() != getpid() || path == nullptr || getrlimit(RLIMIT_STACK, &limit) != 0 ||
      limit.rlim_cur > 64 << 20)
    return {};
  const std::int64_t top = (reinterpret_cast<std::int64_t>(path + std::strlen(path)) + page) & -page;
  return {top - std::int64_t(limit.rlim_cur), top};
}

}  // namespace

const cpu_set_t& cores_of_process() { return cores; }

std::optional<std::int64_t> stack_left() {
  const auto here = reinterpret_cast<std::int64_t>(__builtin_frame_address(0));
  const Span stack = stack_of_this_thread();
  return stack.contains({here, here + 1}) ? std::optional(here - stack.low) : std::nullopt;
}

Span stack_of_this_thread() {
  constinit thread_local std::optional<Span> known;
  if (known) return *known;
  known = main_stack();
  if (const auto here = reinterpret_cast<std::int64_t>(__builtin_frame_address(0));
      known->contains({here, here + 1}))
    return *known;
  known.emplace();
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* begin = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &begin, &size);
    pthread_attr_destroy(&attributes);
    known = span_of(begin, static_cast<char*>(begin) + size);
  }
  return *known;
}

std::size_t thread_local_size() {
  std::size_t size = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* sum) {
        for (const auto& header : llvm::ArrayRef(library->dlpi_phdr, library->dlpi_phnum))
          *static_cast<std::size_t*>(sum) += header.p_type == PT_TLS ? header.p_memsz + header.p_align : 0;
        return 0;
      },
      &size);
  return size;
}

std::optional<pthread_t> start_thread(void* (*run)(void*), void* data, std::size_t stack_size) {
  sigset_t signals;
  sigfillset(&signals);
  // A fault that is blocked ends the process unannounced.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&signals, fault);
  const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
  // The process may have lost those cores since.
  for (const bool leaves_callers_cores : {true, false}) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size + thread_local_size());
    pthread_attr_setsigmask_np(&attributes, &signals);
    if (leaves_callers_cores) pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    if (policy == SCHED_FIFO || policy == SCHED_RR) {
      const sched_param ordinary{};
      pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
      pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
      pthread_attr_setschedparam(&attributes, &ordinary);
    }
    pthread_t thread;
    const int failure = pthread_create(&thread, &attributes, run, data);
    pthread_attr_destroy(&attributes);
    if (failure == 0) return thread;
  }
  return std::nullopt;
}

bool run_apart(llvm::function_ref<void()> work) {
  const Uncancellable uncancellable;
  const auto run = [](void* data) -> void* { return (*static_cast<decltype(work)*>(data))(), nullptr; };
  const std::optional<pthread_t> thread = start_thread(run, &work, 512 << 10);
  return thread && pthread_join(*thread, nullptr) == 0;
}

void with_own_descriptors(llvm::function_ref<void()> work) {
  run_apart([&] {
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE);
    try {
      work();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): callers do without the result.
    }
  });
}

bool is_in_system_library(std::uintptr_t function) {
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(function), &found) != 0) return false;
  const llvm::StringRef name = llvm::sys::path::filename(found.dlfo_link_map->l_name);
  return llvm::is_contained({"libc", "libstdc++", "libc++", "libc++abi"}, name.split(".so").first);
}

}  // namespace lambdajit
