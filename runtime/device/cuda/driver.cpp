#include "runtime/device/cuda/driver.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <bit>

namespace lambdajit::cuda {
namespace {

constexpr int oldest_version = 11000;
constexpr int no_device = 100;

constinit std::atomic<const Driver*> published = nullptr;

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// The library is never unloaded: its threads and exit handlers outlive any use.
llvm::Error load(int flags) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | flags);
  if (library == nullptr) {
    const char* cause = dlerror();
    return llvm::createStringError(llvm::Twine("no NVIDIA driver was found: ") +
                                   (cause != nullptr ? cause : ""));
  }
  auto entries = std::bit_cast<std::array<Entry<>, sizeof(Driver) / sizeof(Entry<>)>>(Driver());
  for (Entry<>& entry : entries) {
    entry.address = reinterpret_cast<int (*)()>(dlsym(library, entry.name));
    if (entry.address == nullptr) {
      return llvm::createStringError(llvm::Twine("the NVIDIA driver is too old: it lacks ") + entry.name);
    }
  }
  auto found = std::make_unique<Driver>(std::bit_cast<Driver>(entries));
  if (const Driver* none = nullptr; published.compare_exchange_strong(none, found.get()))
    std::ignore = found.release();
  return llvm::Error::success();
}

}  // namespace

char DriverError::ID;

void DriverError::log(llvm::raw_ostream& stream) const {
  const char* name = nullptr;
  driver().error_name.address(code, &name);
  stream << function << " gave " << (name != nullptr ? name : "error " + std::to_string(code));
}

llvm::Expected<int> start_driver() {
  if (llvm::Error error = is_driver_loaded() ? llvm::Error::success() : load(0)) return error;
  int version = 0;
  if (llvm::Error error = driver().version(&version)) return error;
  if (version < oldest_version) {
    return llvm::createStringError("the NVIDIA driver is too old: it supports CUDA " + version_text(version) +
                                   ", and " + version_text(oldest_version) + " is needed");
  }
  const int code = driver().init.address(0);
  if (code == no_device) return llvm::createStringError("the NVIDIA driver found no device");
  if (code != 0) return llvm::make_error<DriverError>(driver().init.name, code);
  return version;
}

bool adopt_programs_driver() { return !llvm::errorToBool(load(RTLD_NOLOAD)); }
bool is_driver_loaded() { return published != nullptr; }

const Driver& driver() { return *published; }

}  // namespace lambdajit::cuda
