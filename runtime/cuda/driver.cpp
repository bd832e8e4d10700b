#include "runtime/cuda/driver.hpp"

#include <dlfcn.h>

#include <array>
#include <bit>

namespace lambdajit::cuda {
namespace {

constexpr int oldest_version = 11000;
constexpr int no_device = 100;

constinit Driver published;

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// The library is never unloaded: its threads and exit handlers outlive any use.
llvm::Error load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return llvm::createStringError(llvm::Twine("no NVIDIA driver was found: ") + dlerror());
  auto entries = std::bit_cast<std::array<Entry<>, sizeof(Driver) / sizeof(Entry<>)>>(Driver());
  for (Entry<>& entry : entries) {
    entry.address = reinterpret_cast<int (*)()>(dlsym(library, entry.name));
    if (entry.address == nullptr) {
      return llvm::createStringError(llvm::Twine("the NVIDIA driver is too old: it lacks ") + entry.name);
    }
  }
  published = std::bit_cast<Driver>(entries);
  return llvm::Error::success();
}

}  // namespace

char DriverError::ID;

void DriverError::log(llvm::raw_ostream& stream) const {
  const char* name = nullptr;
  published.error_name.address(code, &name);
  stream << function << " gave " << (name != nullptr ? name : "error " + std::to_string(code));
}

llvm::Expected<int> start_driver() {
  if (published.init.address == nullptr) {
    if (llvm::Error error = load()) return error;
  }
  int version = 0;
  if (llvm::Error error = published.version(&version)) return error;
  if (version < oldest_version) {
    return llvm::createStringError("the NVIDIA driver is too old: it supports CUDA " + version_text(version) +
                                   ", and " + version_text(oldest_version) + " is needed");
  }
  const int code = published.init.address(0);
  if (code == no_device) return llvm::createStringError("the NVIDIA driver found no device");
  if (code != 0) return llvm::make_error<DriverError>(published.init.name, code);
  return version;
}

const Driver& driver() { return published; }

}  // namespace lambdajit::cuda
