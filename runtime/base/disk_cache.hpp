// Summaries and code, kept between runs. Whatever goes wrong here costs only time.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace lambdajit {

// A name for these parts together with this build of the runtime.
std::string cache_key(llvm::ArrayRef<llvm::StringRef> parts);

struct DiskCache {
  std::string folder;
  std::uint64_t size_limit = 0;  // Zero turns the cache off.

  std::optional<std::string> load(llvm::StringRef key) const;
  void store(llvm::StringRef key, llvm::StringRef contents) const;

  // Waits for any other process that is making this entry, and keeps others waiting while the result lives.
  [[nodiscard]] std::shared_ptr<void> claim(llvm::StringRef key) const;
  // The paths of the entries, and of no other file in the folder.
  std::vector<std::string> files() const;

 private:
  std::optional<std::string> read_entry(llvm::StringRef key) const;
  void write_entry(llvm::StringRef key, llvm::StringRef contents) const;
};

}  // namespace lambdajit
