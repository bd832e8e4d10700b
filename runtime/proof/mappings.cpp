#include "runtime/proof/mappings.hpp"

#include <fcntl.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SaveAndRestore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "runtime/base/guest.hpp"

namespace lambdajit {
namespace {

// The heap above this has come from `brk`.
const std::int64_t first_break = reinterpret_cast<std::int64_t>(sbrk(0));

bool is_on_heap_or_stack(std::int64_t address) {
  const Span byte{address, address + 1};
  const Span heap{first_break, reinterpret_cast<std::int64_t>(sbrk(0))};
  return heap.contains(byte) || stack_of_this_thread().contains(byte);
}

// An address in the access's array, or zero if it is plain to see that no `mmap` of the program's has made
// that. A vector's may have, through its allocator.
std::int64_t address_to_ask_about(const Summary& summary, const Evaluation& evaluation, std::uint32_t k) {
  const Footprint& print = evaluation.footprints[k];
  if (print.is_empty() || !print.is_known || summary.accesses[k].base == absent) return 0;
  const Base& base = summary.bases[summary.accesses[k].base];
  if (base.is_arguments || summary.nodes[base.node].op == Op::global) return 0;
  // A footprint may be far larger than its array, and a pointer may lie outside it.
  const auto pointer = std::int64_t(evaluation.value(base.node));
  const std::int64_t address =
      pointer >= print.low && pointer < print.high ? pointer : print.low + (print.high - print.low) / 2;
  return is_on_heap_or_stack(address) ? 0 : address;
}

// Gives the first access whose address passes the test, which sees one for each base.
std::uint32_t find_access(const Summary& summary, const Evaluation& evaluation, bool only_writes,
                          llvm::function_ref<bool(std::int64_t)> test) {
  const llvm::SaveAndRestore kept(errno);
  std::uint32_t last_base = absent;
  for (const auto [k, access] : llvm::enumerate(summary.accesses)) {
    if ((only_writes && !access.writes()) || access.base == last_base) continue;
    const std::int64_t address = address_to_ask_about(summary, evaluation, k);
    if (address == 0) continue;
    if (test(address)) return k;
    last_base = access.base;
  }
  return absent;
}

// Asked to duplicate a mapping where it lies, the kernel finds no room for a shared one and refuses any
// other.
bool is_shared(std::int64_t address) {
  return syscall(SYS_mremap, address & -std::int64_t(page_size), 0, page_size, 0) == -1 && errno == ENOMEM;
}

bool is_handled(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

// Far quicker than reading the mappings, but it knows only pages that are present.
bool may_be_of_a_file(std::int64_t address) {
  constexpr std::uint64_t present = 1ULL << 63, of_a_file = 1ULL << 61;
  const Uncancellable uncancellable;
  std::uint64_t entry = 0;
  const int pages = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  std::ignore = pread(pages, &entry, sizeof entry, off_t(address / page_size * sizeof entry));
  close(pages);
  return (entry & (present | of_a_file)) != present;
}

// The part of a footprint that lies in one mapping of a file.
struct Window {
  std::uint32_t access;
  std::string file;
  Span bytes;          // Of the file.
  std::int64_t shift;  // From those to addresses.
  bool is_shared;
};

std::optional<std::vector<Window>> windows_of(llvm::ArrayRef<Footprint> footprints) {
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
    for (const auto [k, print] : llvm::enumerate(footprints)) {
      const Span part{std::max(print.low, mapping.low) - shift, std::min(print.high, mapping.high) - shift};
      if (!part.is_empty())
        windows.push_back(
            {std::uint32_t(k), (fields[3] + " " + fields[4]).str(), part, shift, fields[1].ends_with("s")});
    }
  }
  return windows;
}

}  // namespace

bool writes_shared_mapping(const Summary& summary, const Evaluation& evaluation) {
  return find_access(summary, evaluation, true, is_shared) != absent;
}

bool is_in_shared_mapping(Span bytes) {
  const llvm::SaveAndRestore kept(errno);
  return !bytes.is_empty() && !is_on_heap_or_stack(bytes.low) && is_shared(bytes.low);
}

bool may_meet_shared_mapping(Span hull) {
  if (hull.is_empty() || Span{first_break, reinterpret_cast<std::int64_t>(sbrk(0))}.contains(hull))
    return false;
  const llvm::SaveAndRestore kept(errno);
  const auto windows = windows_of(Footprint{hull.low, hull.high});
  return !windows || llvm::any_of(*windows, std::mem_fn(&Window::is_shared));
}

bool handles_faults() { return is_handled(SIGBUS) || is_handled(SIGSEGV); }

std::uint32_t find_mapped_twice(const Summary& summary, const Evaluation& evaluation) {
  const std::uint32_t shared = find_access(summary, evaluation, true, is_shared);
  if (shared == absent) return absent;
  const auto windows = windows_of(evaluation.footprints);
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

std::uint32_t find_guarded_file(const Summary& summary, const Evaluation& evaluation) {
  if (find_access(summary, evaluation, false, [](std::int64_t) { return true; }) == absent) return absent;
  if (!handles_faults()) return absent;
  const std::uint32_t suspect = find_access(summary, evaluation, false, may_be_of_a_file);
  if (suspect == absent) return absent;
  const auto windows = windows_of(evaluation.footprints);
  if (!windows) return suspect;
  for (const Window& window : *windows) {
    const std::int64_t place = address_to_ask_about(summary, evaluation, window.access) - window.shift;
    if (window.bytes.contains({place, place + 1})) return window.access;
  }
  return absent;
}

}  // namespace lambdajit
