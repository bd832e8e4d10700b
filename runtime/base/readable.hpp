// Says whether memory can be read, without reading it. The runtime looks through a captured pointer
// before it knows whether the lambda would, and such a pointer may dangle.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/base/span_set.hpp"

namespace lambdajit {

inline constexpr std::uintptr_t page_size = 4096;

// Asks the kernel, at the price of one short system call.
bool is_page_readable(std::uintptr_t address);

// An access that only may happen can reach past the end of what is mapped. No element goes there.
SpanSet readable_parts(const SpanSet& bytes);

// Remembers its answers, so it serves one call only.
class ReadableMemory {
 public:
  ReadableMemory(const void* known, std::size_t size);
  bool contains(std::uintptr_t address, std::size_t size);

 private:
  bool contains_page(std::uintptr_t page);

  std::uintptr_t known_begin_, known_end_;
  std::uintptr_t stack_begin_ = 0, stack_end_ = 0;
  std::array<std::uintptr_t, 8> pages_{};
  unsigned page_count_ = 0;
};

}  // namespace lambdajit
