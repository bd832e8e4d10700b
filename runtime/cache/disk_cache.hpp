// Summaries and code, kept between runs. Whatever goes wrong here costs only time.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <string>

namespace lambdajit {

// A name for these parts together with this build of the runtime.
std::string cache_key(llvm::ArrayRef<llvm::StringRef> parts);

struct DiskCache {
  std::string folder;
  std::uint64_t size_limit = 0;  // Zero turns the cache off.

  std::optional<std::string> load(llvm::StringRef key) const;
  void store(llvm::StringRef key, llvm::StringRef contents) const;
};

}  // namespace lambdajit
