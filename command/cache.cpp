#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>

#include "commands.hpp"
#include "runtime/model/settings.hpp"

namespace lambdajit::command {
namespace {

llvm::Expected<DiskCache> configured_cache() {
  const Settings settings = parse_settings(texts_from_environment());
  if (settings.error != nullptr) return llvm::createStringError(llvm::Twine(settings.error));
  return settings.cache;
}

}  // namespace

std::string describe(const DiskCache& cache) {
  constexpr double mebibyte = 1 << 20;
  const std::vector<std::string> files = cache.files();
  std::uint64_t bytes = 0;
  for (const std::string& file : files) {
    if (std::uint64_t size = 0; !llvm::sys::fs::file_size(file, size)) bytes += size;
  }
  const std::string limit =
      cache.size_limit == 0 ? "turned off"
                            : llvm::formatv("limit {0:F2} MiB", double(cache.size_limit) / mebibyte).str();
  return llvm::formatv("{0}: {1} entries, {2:F2} MiB, {3}", cache.folder, files.size(),
                       double(bytes) / mebibyte, limit);
}

llvm::Error show_cache() {
  llvm::Expected<DiskCache> cache = configured_cache();
  if (!cache) return cache.takeError();
  llvm::outs() << describe(*cache) << "\n";
  return llvm::Error::success();
}

llvm::Error clear_cache() {
  llvm::Expected<DiskCache> cache = configured_cache();
  if (!cache) return cache.takeError();
  const std::vector<std::string> files = cache->files();
  for (const std::string& file : files) {
    if (const std::error_code code = llvm::sys::fs::remove(file)) return llvm::createFileError(file, code);
  }
  llvm::outs() << "Removed " << files.size() << " entries from " << cache->folder << "\n";
  return llvm::Error::success();
}

}  // namespace lambdajit::command
