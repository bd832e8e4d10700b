#include "runtime/base/readable.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/base/guest.hpp"

namespace lambdajit {

// rt_sigprocmask copies the mask in before it finds `how` invalid, so it changes nothing and its error
// tells whether the copy faulted.
bool is_page_readable(std::uintptr_t address) {
  if (address < page_size) return false;
  const int saved = errno;
  const bool readable =
      syscall(SYS_rt_sigprocmask, ~0, address & ~std::uintptr_t{7}, nullptr, 8) == -1 && errno == EINVAL;
  errno = saved;
  return readable;
}

SpanSet readable_parts(const SpanSet& bytes) {
  const auto page = std::int64_t(page_size);
  SpanSet parts = bytes;
  for (const Span span : bytes) {
    for (std::int64_t at = span.low & -page; at < span.high; at += page) {
      if (!is_page_readable(at)) parts -= Span{at, at + page};
    }
  }
  return parts;
}

ReadableMemory::ReadableMemory(const void* known, std::size_t size)
    : known_begin_(reinterpret_cast<std::uintptr_t>(known)), known_end_(known_begin_ + size) {
  // The frames of our callers are mapped, unless this is a fibre with a stack of its own.
  const Span stack = stack_of_this_thread();
  const auto here = reinterpret_cast<std::int64_t>(__builtin_frame_address(0));
  if (stack.contains({here, here + 1})) {
    stack_begin_ = here;
    stack_end_ = stack.high;
  }
}

bool ReadableMemory::contains(std::uintptr_t address, std::size_t size) {
  const std::uintptr_t end = address + size;
  if (end < address) return false;
  if (address >= known_begin_ && end <= known_end_) return true;
  if (address >= stack_begin_ && end <= stack_end_) return true;
  for (std::uintptr_t page = address / page_size; page <= (end - 1) / page_size; ++page) {
    if (!contains_page(page)) return false;
  }
  return true;
}

bool ReadableMemory::contains_page(std::uintptr_t page) {
  if (page != 0 && std::ranges::find(pages_, page) != pages_.end()) return true;
  if (!is_page_readable(page * page_size)) return false;
  pages_[page_count_++ % pages_.size()] = page;
  return true;
}

}  // namespace lambdajit
