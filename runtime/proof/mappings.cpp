#include "runtime/proof/mappings.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/support/guest.hpp"

namespace lambdajit {
namespace {

// The heap above this has come from `brk`.
const std::int64_t first_break = reinterpret_cast<std::int64_t>(sbrk(0));

// Asked to duplicate a mapping where it lies, the kernel finds no room for a shared one and refuses any
// other.
bool is_shared(std::int64_t address) {
  const Span byte{address, address + 1};
  if (Span{first_break, reinterpret_cast<std::int64_t>(sbrk(0))}.contains(byte) ||
      stack_of_this_thread().contains(byte))
    return false;
  const int saved = errno;
  const bool shared =
      syscall(SYS_mremap, address & -std::int64_t(page_size), 0, page_size, 0) == -1 && errno == ENOMEM;
  errno = saved;
  return shared;
}

// The part of a footprint that lies in one mapping of a file.
struct Window {
  std::uint32_t access;
  std::string file;
  Span bytes;          // Of the file.
  std::int64_t shift;  // From those to addresses.
};

std::optional<std::vector<Window>> windows_of(const Evaluation& evaluation) {
  const Uncancellable uncancellable;
  const auto maps = llvm::MemoryBuffer::getFileAsStream("/proc/self/maps");
  if (!maps) return std::nullopt;
  std::vector<Window> windows;
  for (const llvm::StringRef line : llvm::split((*maps)->getBuffer(), '\n')) {
    llvm::SmallVector<llvm::StringRef, 6> fields;  // Addresses, rights, offset, device, inode and name.
    line.split(fields, ' ', 5, false);
    Span mapping;
    std::int64_t offset = 0;
    if (fields.size() < 5 || (fields[4] == "0" && !fields[1].ends_with("s")) ||
        !llvm::to_integer(fields[2], offset, 16) ||
        !llvm::to_integer(fields[0].split('-').first, mapping.low, 16) ||
        !llvm::to_integer(fields[0].split('-').second, mapping.high, 16)) {
      continue;
    }
    const std::int64_t shift = mapping.low - offset;
    for (const auto [k, print] : llvm::enumerate(evaluation.footprints)) {
      const Span part{std::max(print.low, mapping.low) - shift, std::min(print.high, mapping.high) - shift};
      if (!part.is_empty())
        windows.push_back({std::uint32_t(k), (fields[3] + " " + fields[4]).str(), part, shift});
    }
  }
  return windows;
}

std::uint32_t first_shared_write(const Summary& summary, const Evaluation& evaluation) {
  std::uint32_t last_base = absent;
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, evaluation.footprints)) {
    if (!access.writes() || print.is_empty() || !print.is_known || access.base == absent) continue;
    const Base& base = summary.bases[access.base];
    if (base.is_arguments || std::exchange(last_base, access.base) == access.base) continue;
    const bool is_ordinary = base.storage_end != absent || summary.nodes[base.node].op == Op::global;
    if (!is_ordinary && is_shared(print.low + (print.high - print.low) / 2)) return k;
  }
  return absent;
}

}  // namespace

bool writes_shared_mapping(const Summary& summary, const Evaluation& evaluation) {
  return first_shared_write(summary, evaluation) != absent;
}

std::uint32_t find_mapped_twice(const Summary& summary, const Evaluation& evaluation) {
  const std::uint32_t shared = first_shared_write(summary, evaluation);
  if (shared == absent) return absent;
  const auto windows = windows_of(evaluation);
  if (!windows) return shared;
  for (const Window& written : *windows) {
    const auto is_mirror = [&](const Window& other) {
      return other.file == written.file && other.shift != written.shift &&
             other.bytes.overlaps(written.bytes);
    };
    if (summary.accesses[written.access].writes() && llvm::any_of(*windows, is_mirror)) return written.access;
  }
  return absent;
}

}  // namespace lambdajit
