// subject SCENARIO [ARGUMENT...]: checks its own results, and exits with 0 if they are right.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <thread>
#include <vector>

#include "lambdajit/algorithms/transform.hpp"
#include "lambdajit/options.hpp"

extern "C" int times_2(int count);
extern "C" int times_3(int count);

namespace {

char** arguments = nullptr;
enum { goes_on, disk_is_full, process_dies } in_mid_write = goes_on;
long allocations_left = -1;  // For the compiler thread. At zero they all fail.

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "subject: %s\n", what);
  std::_Exit(1);
}

// Each `Site` is a kernel of its own.
template <int Site = 0>
void divide(int divisor = 7, int count = 5000) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = i;
  try {
    lambdajit::transform(values.begin(), values.end(), values.begin(),
                         [divisor](int x) { return x / divisor + Site; });
  } catch (const lambdajit::error& error) {
    for (int i = 0; i < count; ++i) require(values[i] == i, "an error came after an element was touched");
    std::printf("error: %s\n", error.what());
    return;
  }
  for (int i = 0; i < count; ++i) require(values[i] == i / divisor + Site, "wrong result");
}

bool compiler_is_at_work() {
  char name[16] = {};
  pthread_getname_np(pthread_self(), name, sizeof name);
  return std::string_view(name) == "lambdajit";
}

bool has_compiler_thread() {
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    if (std::string name; std::ifstream(thread.path() / "comm") >> name && name == "lambdajit") return true;
  }
  return false;
}

struct AroundMain {
  const bool wanted = std::getenv("CALL_AROUND_MAIN") != nullptr;
  AroundMain() {
    if (wanted) divide<1>();
  }
  ~AroundMain() {
    if (wanted) divide<2>();
  }
} around_main;

void in_child(void (*code)()) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(200);
    code();
    std::exit(0);
  }
  int status = -1;
  require(waitpid(child, &status, 0) == child && status == 0, "the child failed");
}

// Another thread keeps the compiler, the locks and the workers busy.
void while_compiling(void (*code)()) {
  static std::atomic<int> calls = 0;
  std::thread([] {
    for (int divisor = 1;; ++divisor, ++calls) divide<1>(divisor);
  }).detach();
  while (calls == 0) std::this_thread::yield();
  code();
}

void* open_library(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  require(library != nullptr, dlerror());
  return library;
}

int scale_ones(void* library, int count = 5000) {
  return reinterpret_cast<int (*)(int)>(dlsym(library, "scale_ones"))(count);
}

void close_library(void* library, const char* path) {
  dlclose(library);
  require(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the library stayed loaded");
}

// As SELinux or systemd's MemoryDenyWriteExecute would.
void forbid_executable_memory() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
                         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                         BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program{std::size(rules), rules};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "no seccomp");
}

const struct {
  std::string_view name;
  void (*play)();
} scenarios[] = {
    {"one_call", [] { divide(); }},
    {"small_calls",
     [] {
       for (int k = 0; k < 3; ++k) divide(7, 4);
     }},
    {"layers",
     [] {
       divide();
       setenv("LAMBDAJIT_JIT", "nonsense", 1);
       lambdajit::configure({.device = lambdajit::device::serial});
       divide();
       const lambdajit::scope scope({.device = lambdajit::device::cpu});
       lambdajit::configure({.jit = lambdajit::jit_mode::off});
       divide();
     }},
    {"mend_environment",
     [] {
       divide();
       lambdajit::configure({.threads = 2});
       divide();
     }},
    {"change_folder",
     [] {
       require(chdir(arguments[0]) == 0, "no folder");
       lambdajit::configure({.cache_dir = "relative"});
       require(chdir("/") == 0, "no root");
       lambdajit::configure({.threads = 2});
       divide();
     }},
    {"crash",
     [] {
       divide();
       std::raise(SIGKILL);
     }},
    {"die_in_mid_write",
     [] {
       in_mid_write = process_dies;
       divide();
     }},
    {"full_disk",
     [] {
       in_mid_write = disk_is_full;
       divide();
     }},
    {"run_out_of_memory",
     [] {
       allocations_left = std::stol(arguments[0]);
       divide();
       divide<1>();
     }},
    {"fork_first", [] { in_child([] { divide(); }); }},
    {"fork_later",
     [] {
       divide();
       in_child([] { divide<1>(); });
       divide<2>();
     }},
    {"fork_while_compiling",
     [] {
       while_compiling([] {
         for (int k = 0; k < 4; ++k) in_child([] { divide<1>(1000), divide<2>(); });
       });
     }},
    {"exit_while_compiling", [] { while_compiling([] { usleep(std::stoi(arguments[0])); }); }},
    {"files", [] { std::printf("%d%d", times_2(5000), times_3(5000)); }},
    {"libraries",
     [] {
       for (char** path = arguments; *path != nullptr; ++path)
         std::printf("%d", scale_ones(open_library(*path)));
     }},
    {"reload",  // Each library in turn takes the place of the first argument.
     [] {
       for (char** build = arguments + 1; *build != nullptr; ++build) {
         unlink(arguments[0]);
         require(symlink(*build, arguments[0]) == 0, "no link");
         void* library = open_library(arguments[0]);
         std::printf("%d", scale_ones(library));
         close_library(library, arguments[0]);
       }
     }},
    {"unload_while_compiling",
     [] {
       for (int k = 0; k < 2; ++k) {
         void* library = open_library(arguments[0]);
         while (has_compiler_thread()) usleep(1000);
         while (!has_compiler_thread()) require(scale_ones(library, 100'000) == 2, "wrong result");
         close_library(library, arguments[0]);
       }
       const lambdajit::scope wait_for_the_queue({.jit = lambdajit::jit_mode::always});
       divide();
     }},
    {"other_llvm",
     [] {
       void* llvm = dlopen(arguments[0], RTLD_NOW | RTLD_GLOBAL);
       require(llvm != nullptr, dlerror());
       const auto make_context = reinterpret_cast<void* (*)()>(dlsym(llvm, "LLVMContextCreate"));
       require(make_context() != nullptr, "no context");
       divide();
       require(make_context() != nullptr, "no context");
     }},
    {"no_executable_memory",
     [] {
       forbid_executable_memory();
       divide();
       divide<1>();
     }},
#ifdef _OPENMP
    {"openmp",
     [] {
#pragma omp parallel for num_threads(4)
       for (int divisor = 1; divisor <= 8; ++divisor) divide(divisor);
     }},
#endif
};

}  // namespace

// Stands in for the C library's, for the runtime too.
extern "C" ssize_t write(int file, const void* bytes, size_t size) {
  if (in_mid_write == goes_on || !compiler_is_at_work()) return syscall(SYS_write, file, bytes, size);
  syscall(SYS_write, file, bytes, size / 2);
  if (in_mid_write == process_dies) kill(getpid(), SIGKILL);
  errno = ENOSPC;
  return -1;
}

extern "C" void* __libc_malloc(size_t size);  // NOLINT(bugprone-reserved-identifier): the C library's.

extern "C" void* malloc(size_t size) {
  if (allocations_left < 0 || !compiler_is_at_work()) return __libc_malloc(size);
  if (allocations_left == 0) return nullptr;
  --allocations_left;
  return __libc_malloc(size);
}

int main(int count, char** given) {
  arguments = given + 2;
  for (const auto& scenario : scenarios) {
    if (count < 2 || scenario.name != given[1]) continue;
    scenario.play();
    return 0;
  }
  return 77;
}
