#include "runtime/device/load_compiler.hpp"

#include <dlfcn.h>
#include <link.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <unistd.h>

#include <climits>

#include "runtime/base/allocation.hpp"
#include "runtime/base/process.hpp"

namespace lambdajit {
namespace {

constinit std::atomic<Compiler*> loaded = nullptr;
constinit std::atomic<pid_t> profiled_process = 0;

[[gnu::destructor]] void close_perf_file() {
  if (profiled_process != getpid()) return;
  const std::scoped_lock idle(compiler_mutex());
  loaded.load()->close_perf_file();
}

}  // namespace

std::string private_file(llvm::StringRef name) {
  Dl_info self{};
  link_map* library = nullptr;
  dladdr1(reinterpret_cast<const void*>(&private_file), &self, reinterpret_cast<void**>(&library),
          RTLD_DL_LINKMAP);
  // The static runtime is a part of the program, whose folder the loader may not know.
  if (library->l_name[0] == 0)
    return (llvm::sys::path::parent_path(llvm::sys::fs::getMainExecutable(nullptr, nullptr)) + "/lambdajit/" +
            name)
        .str();
  std::string folder(PATH_MAX, 0);  // Unlike its name, this holds even if the program has changed its folder.
  dlinfo(library, RTLD_DI_ORIGIN, folder.data());
  return (llvm::Twine(folder.c_str()) + "/lambdajit/" + name).str();
}

bool is_compiler_loaded() { return loaded != nullptr; }

llvm::Expected<Compiler&> the_compiler() {
  if (loaded != nullptr) return *loaded.load();
  is_loading_compiler = true;
  const llvm::scope_exit end([] { is_loading_compiler = false; });
  const std::string path = private_file("compiler.so");
  if (access(path.c_str(), F_OK) != 0)
    return llvm::createStringError("the compiler is not installed at " + path);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const char* why = dlerror();
    return llvm::createStringError(llvm::Twine("the compiler cannot be loaded: ") +
                                   (why != nullptr ? why : out_of_memory));
  }
  const auto entry = reinterpret_cast<decltype(&lambdajit_compiler)>(dlsym(library, "lambdajit_compiler"));
  Compiler* compiler = entry != nullptr ? entry(build_identity) : nullptr;
  if (compiler == nullptr)
    return llvm::createStringError(path + " is of another LambdaJIT than this runtime");
  return *(loaded = compiler);
}

llvm::Expected<void*> link_into_process(llvm::StringRef code, llvm::ArrayRef<const void*> addresses,
                                        debug_mode tool) {
  llvm::Expected<Compiler&> compiler = the_compiler();
  if (!compiler) return compiler.takeError();
  if (tool == debug_mode::perf) profiled_process = getpid();
  return checked(compiler->link(code, addresses, tool));
}

}  // namespace lambdajit
