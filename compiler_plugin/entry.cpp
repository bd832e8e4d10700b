// What Clang loads. The plugin proper takes Clang's and LLVM's symbols from the compiler, so in another
// version it would fail on the name of some symbol, or crash.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

// A compiler cache hashes this file alone, so it has to change whenever the plugin does.
[[gnu::used, gnu::retain]] const char plugin_hash[] =
#include "plugin_hash.inc"
    ;

[[noreturn]] void refuse(const std::string& cause) {
  std::fprintf(stderr, "error: the LambdaJIT plugin needs Clang %d, but %s\n", LAMBDAJIT_LLVM_MAJOR,
               cause.c_str());
  _exit(1);
}

[[gnu::constructor]] void load_plugin() {
  using GetVersion = void (*)(unsigned* major, unsigned* minor, unsigned* patch);
  if (const auto get_version = reinterpret_cast<GetVersion>(dlsym(RTLD_DEFAULT, "LLVMGetVersion"))) {
    unsigned major = 0;
    get_version(&major, nullptr, nullptr);
    if (major != LAMBDAJIT_LLVM_MAJOR) refuse("this is Clang " + std::to_string(major));
  }
  Dl_info own{};
  dladdr(plugin_hash, &own);
  const auto path = std::filesystem::weakly_canonical(own.dli_fname).replace_filename("lambdajit/plugin.so");
  if (dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr) return;
  const char* why = dlerror();
  refuse(std::string("this compiler cannot load it: ") + (why != nullptr ? why : ""));
}

}  // namespace
