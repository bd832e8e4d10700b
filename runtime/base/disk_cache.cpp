// One file for each key: a checksum of the key and the contents, then the contents. A file is renamed into
// place when it is whole, so readers need no lock.
#include "runtime/base/disk_cache.hpp"

#include <elf.h>
#include <fcntl.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/guest.hpp"

extern "C" const Elf64_Ehdr __ehdr_start;  // NOLINT(bugprone-reserved-identifier): the linker's name.

namespace lambdajit {
namespace {

namespace fs = llvm::sys::fs;

constexpr std::size_t digest_size = 20;
// `pruneCache` removes only files with this prefix, so a folder that holds other things is safe.
constexpr const char* prefix = "/llvmcache-lambdajit-";

std::string digest_of(llvm::ArrayRef<llvm::StringRef> parts) {
  llvm::BLAKE3 hash;
  for (const llvm::StringRef part : parts) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  return llvm::toStringRef(hash.final<digest_size>()).str();
}

// The linker's hash of this library, which covers the compiler's identity too. It is among the notes, all of
// which will do.
llvm::StringRef build_id() {
  const auto* start = reinterpret_cast<const char*>(&__ehdr_start);
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(start + __ehdr_start.e_phoff);
  for (const Elf64_Phdr& segment : llvm::ArrayRef(segments, __ehdr_start.e_phnum)) {
    if (segment.p_type == PT_NOTE && segment.p_align == 4)
      return {start + segment.p_offset, segment.p_filesz};
  }
  return {};
}

// Takes a path or a descriptor.
template <class File>
bool only_we_can_write(const File& file) {
  fs::file_status status;
  return !fs::status(file, status) && status.getUser() == geteuid() &&
         (status.permissions() & (fs::group_write | fs::others_write)) == 0;
}

// Pruning lists the whole folder, which is too slow for every store. So an entry prunes by a lot drawn from
// its digest, about once in each 256th of the limit that is written, and leaves a 16th of the limit free.
void prune_now_and_then(const DiskCache& cache, llvm::StringRef digest, std::uint64_t size) {
  const std::uint64_t lot = llvm::support::endian::read64le(digest.data());
  if (lot % (cache.size_limit / 256 + 1) > size) return;
  llvm::pruneCache(cache.folder, {.Interval = std::chrono::seconds(0),
                                  .Expiration = std::chrono::seconds(0),
                                  .MaxSizePercentageOfAvailableSpace = 0,
                                  .MaxSizeBytes = cache.size_limit - cache.size_limit / 16});
}

}  // namespace

std::string cache_key(llvm::ArrayRef<llvm::StringRef> parts) {
  return llvm::toHex(digest_of({build_id(), digest_of(parts)}), /*LowerCase=*/true);
}

std::optional<std::string> DiskCache::load(llvm::StringRef key) const {
  std::optional<std::string> contents;
  // Looking takes no descriptor, and so no thread.
  if (size_limit != 0 && fs::exists(folder + prefix + key))
    with_own_descriptors([&] { contents = read_entry(key); });
  return contents;
}

void DiskCache::store(llvm::StringRef key, llvm::StringRef contents) const {
  if (contents.size() + digest_size <= size_limit) with_own_descriptors([&] { write_entry(key, contents); });
}

std::optional<std::string> DiskCache::read_entry(llvm::StringRef key) const {
  if (!only_we_can_write(folder)) return std::nullopt;
  const std::string path = folder + prefix + key.str();
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return std::nullopt;
  const llvm::scope_exit close_file([&] { close(descriptor); });
  // Whoever can write the folder's parent could have swapped the folder since it was checked.
  if (!only_we_can_write(descriptor)) return std::nullopt;
  // Volatile means read, not mapped: a mapped file that is cut short would end the program.
  const auto file = llvm::MemoryBuffer::getOpenFile(descriptor, path, -1, false, /*IsVolatile=*/true);
  if (!file) return std::nullopt;
  const llvm::StringRef bytes = (*file)->getBuffer();
  const llvm::StringRef contents = bytes.substr(digest_size);
  if (bytes.take_front(digest_size) != digest_of({key, contents})) return std::nullopt;
  return contents.str();
}

void DiskCache::write_entry(llvm::StringRef key, llvm::StringRef contents) const {
  if (fs::create_directories(folder, true, fs::owner_all) || !only_we_can_write(folder)) return;

  // Not a `TempFile`, which installs signal handlers in the user's process.
  std::string temporary = folder + prefix + "XXXXXX";
  const int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  const std::string digest = digest_of({key, contents});
  file << digest << contents;
  file.close();
  const bool failed = file.has_error() || fs::rename(temporary, folder + prefix + key);
  file.clear_error();
  if (failed) unlink(temporary.c_str());
  prune_now_and_then(*this, digest, contents.size() + digest_size);
}

// Only an economy: past the time limit, or on any failure, both processes do the work.
std::shared_ptr<void> DiskCache::claim(llvm::StringRef key) const {
  constexpr std::chrono::seconds longest_wait(5);
  const std::string entry = folder + prefix + key.str();
  if (size_limit == 0 || fs::exists(entry)) return nullptr;
  if (fs::create_directories(folder, true, fs::owner_all) || !only_we_can_write(folder)) return nullptr;
  const std::string path = entry + ".lock";
  // A mapping holds the lock in place of a descriptor, which the program could close.
  void* holder = MAP_FAILED;
  with_own_descriptors([&] {
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0) return;
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    while (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < deadline)
      usleep(1000);
    holder = mmap(nullptr, 1, PROT_NONE, MAP_SHARED, descriptor, 0);
    close(descriptor);
  });
  if (holder == MAP_FAILED) return nullptr;
  madvise(holder, 1, MADV_DONTFORK);
  return {holder, [path](void* mapping) {
            unlink(path.c_str());
            munmap(mapping, 1);
          }};
}

std::vector<std::string> DiskCache::files() const {
  std::vector<std::string> paths;
  std::error_code failed;
  for (fs::directory_iterator file(folder, failed), end; file != end && !failed; file.increment(failed)) {
    if (llvm::sys::path::filename(file->path()).starts_with(prefix + 1)) paths.push_back(file->path());
  }
  return paths;
}

}  // namespace lambdajit
