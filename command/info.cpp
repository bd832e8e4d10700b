#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/TargetParser/Host.h>
#include <oneapi/tbb/version.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "commands.hpp"
#include "runtime/base/machine.hpp"
#include "runtime/base/rank.hpp"
#include "runtime/device/cuda/driver.hpp"
#include "runtime/model/settings.hpp"

namespace lambdajit::command {
namespace {

namespace fs = llvm::sys::fs;

void fact(llvm::StringRef topic, const llvm::Twine& text) {
  llvm::outs() << llvm::left_justify(topic, 12) << text << "\n";
}

void remedy(const llvm::Twine& text) { fact("", "-> " + text); }

void show_compiler(const std::string& prefix) {
  const std::string driver = prefix + "/bin/lambdajit++";
  const std::string clang = "clang-" + std::to_string(LLVM_VERSION_MAJOR);
  if (!fs::exists(driver) || !fs::exists(prefix + "/lib/lambdajit-plugin.so")) {
    fact("Compiler", "lambdajit++ or the plugin is missing");
    remedy("to build programs, install LambdaJIT again");
  } else if (llvm::sys::ExecuteAndWait(driver, {driver, "--version"}, std::nullopt, {"", "", ""}) != 0) {
    fact("Compiler", clang + " was not found");
    remedy("to build programs, install " + clang + ", or set LAMBDAJIT_CLANG to the path of its clang++");
  } else {
    fact("Compiler", driver + ", on " + clang);
  }
}

void show_processor() {
  const auto file = llvm::MemoryBuffer::getFileAsStream("/proc/cpuinfo");
  const llvm::StringRef text = file ? (*file)->getBuffer() : "";
  const llvm::StringRef model = text.split("model name").second.split('\n').first.ltrim("\t :");
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  const char* vectors = features.lookup("avx512f") ? "AVX-512"
                        : features.lookup("avx2")  ? "AVX2"
                        : features.lookup("avx")   ? "AVX"
                                                   : "SSE";
  fact("Processor", llvm::formatv("{0} ({1}, {2}); threads available: {3}", model,
                                  llvm::sys::getHostCPUName(), vectors, available_threads()));
  if (const Rank& rank = this_rank(); rank.count > 1) {
    fact("MPI", llvm::formatv("rank {0} of {1}, and {2} of {3} on this node", rank.index, rank.count,
                              rank.local_index, rank.local_count));
  }
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mprotect(page, 1, PROT_READ | PROT_EXEC) != 0) {
    remedy(
        "executable memory is forbidden, so there is no JIT on the CPU; see SELinux's execmem and "
        "systemd's MemoryDenyWriteExecute");
  }
}

llvm::Error show_gpu(int index) {
  enum { capability_major = 75, capability_minor = 76 };
  const cuda::Driver& cu = cuda::driver();
  int device = 0, major = 0, minor = 0;
  std::size_t memory = 0;
  std::array<char, 256> name{};
  if (llvm::Error error = cuda::in_turn([&] { return cu.device(&device, index); },
                                        [&] { return cu.device_name(name.data(), name.size() - 1, device); },
                                        [&] { return cu.device_attribute(&major, capability_major, device); },
                                        [&] { return cu.device_attribute(&minor, capability_minor, device); },
                                        [&] { return cu.total_memory(&memory, device); })) {
    return error;
  }
  fact("GPU " + std::to_string(index),
       llvm::formatv("{0}, compute capability {1}.{2}, {3} MiB", name.data(), major, minor, memory >> 20));
  if (major < 7) remedy("it is too old to be used: compute capability 7.0 is needed");
  return llvm::Error::success();
}

llvm::Error show_gpus(const std::string& prefix) {
  llvm::Expected<int> version = cuda::start_driver();
  if (!version) return version.takeError();
  fact("Driver", llvm::formatv("CUDA {0}.{1}", *version / 1000, *version % 1000 / 10));
  int count = 0;
  if (llvm::Error error = cuda::driver().device_count(&count)) return error;
  for (int index = 0; index < count; ++index) {
    if (llvm::Error error = show_gpu(index)) return error;
  }
  if (const std::string libdevice = prefix + "/lib/lambdajit/libdevice.10.bc"; !fs::exists(libdevice)) {
    remedy(
        "lambdas that call maths functions stay on the CPU; copy the CUDA Toolkit's "
        "nvvm/libdevice/libdevice.10.bc to " +
        libdevice);
  }
  return llvm::Error::success();
}

void check_cache(const DiskCache& cache) {
  fact("Cache", describe(cache));
  fs::file_status status;
  if (cache.size_limit == 0 || fs::status(cache.folder, status)) return;
  if (!fs::is_directory(status) || status.getUser() != geteuid() ||
      (status.permissions() & (fs::group_write | fs::others_write)) != 0) {
    remedy(
        "it is not used, as it is not a folder that only you can write to; run `chmod go-w` on it, or set "
        "LAMBDAJIT_CACHE_DIR");
  }
}

void show_settings(const SettingTexts& known) {
  if (known.empty()) fact("Settings", "the defaults");
  for (const auto& [name, value] : known) fact("Setting", name + llvm::Twine("=") + value);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const llvm::StringRef name = llvm::StringRef(*variable).split('=').first;
    if (name.starts_with("LAMBDAJIT_") && name != "LAMBDAJIT_CLANG" && !known.contains(name.str())) {
      remedy(name + " is not a setting, and has no effect");
    }
  }
}

}  // namespace

llvm::Error show_info(const char* program) {
  const std::string path = fs::getMainExecutable(program, nullptr);
  const std::string prefix = llvm::sys::path::parent_path(llvm::sys::path::parent_path(path)).str();
  fact("LambdaJIT", LAMBDAJIT_VERSION " in " + prefix + ", with LLVM " LLVM_VERSION_STRING " and oneTBB " +
                        TBB_runtime_version());
  show_compiler(prefix);
  show_processor();
  if (llvm::Error error = show_gpus(prefix)) {
    fact("GPU", llvm::toString(std::move(error)));
    remedy(
        "calls run on the CPU; a GPU needs NVIDIA's driver for CUDA 11 or later, and to be listed by "
        "nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  const SettingTexts texts = texts_from_environment();
  const Settings settings = parse_settings(texts);
  check_cache(settings.cache);
  show_settings(texts);
  if (settings.error != nullptr) return llvm::createStringError(llvm::Twine(settings.error));
  return llvm::Error::success();
}

}  // namespace lambdajit::command
