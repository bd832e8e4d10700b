#include "runtime/device/cuda/transfer.hpp"

#include <llvm/Support/MathExtras.h>

#include <cstring>

#include "runtime/base/clock.hpp"
#include "runtime/base/trace.hpp"
#include "runtime/device/team.hpp"

namespace lambdajit::cuda {
namespace {

// One core copies more slowly than the link does.
constexpr std::int64_t bytes_per_task = 256 << 10;

std::size_t padded(std::int64_t size) { return llvm::alignTo(size, 64); }
char* host(std::int64_t address) { return reinterpret_cast<char*>(address); }

// The whole words of bits that cover a write, in bytes.
Span bits_of(const Layout::Write& write) {
  if (!write.is_marked) return {};
  return {write.offset / 64 * 8, std::int64_t(llvm::divideCeil(write.offset + write.host.size(), 64)) * 8};
}

}  // namespace

std::size_t Transfer::upload_size(const Layout& layout) {
  std::size_t size = 0;
  for (const Layout::Part& read : layout.reads) size += padded(read.host.size());
  return size;
}

std::size_t Transfer::download_size(const Layout& layout) {
  std::size_t size = 0;
  for (const Layout::Write& write : layout.writes)
    size += padded(write.host.size()) + padded(bits_of(write).size());
  return size;
}

void Transfer::note(const char* direction, std::size_t size, std::int64_t start) const {
  if (trace_ != nullptr) trace_->add("copy", direction, start, llvm::json::Object{{"bytes", size}});
}

llvm::Error Transfer::upload(Address to, const void* from, std::size_t size, Stream stream) const {
  const std::int64_t start = now();
  if (llvm::Error error = driver().upload(to, from, size, stream)) return error;
  note("to device", size, start);
  return llvm::Error::success();
}

llvm::Error Transfer::download(void* to, Address from, std::size_t size, Stream stream) const {
  const std::int64_t start = now();
  if (llvm::Error error = driver().download(to, from, size, stream)) return error;
  note("to host", size, start);
  return llvm::Error::success();
}

void Transfer::copy(void* to, const void* from, std::int64_t size) const {
  run_pieces(llvm::divideCeilSigned(size, bytes_per_task), threads_, [&](int, std::int64_t task) {
    const std::int64_t at = task * bytes_per_task;
    std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at,
                std::min(bytes_per_task, size - at));
  });
}

void Transfer::copy_changes(char* to, const char* from, char* snapshot, std::int64_t size) const {
  run_pieces(llvm::divideCeilSigned(size, bytes_per_task), threads_, [=](int, std::int64_t task) {
    char unchanged = 0;  // Storing there is quicker than a branch that goes either way.
    for (std::int64_t at = task * bytes_per_task; at < std::min(size, (task + 1) * bytes_per_task); ++at) {
      char* volatile place = std::exchange(snapshot[at], from[at]) != from[at] ? to + at : &unchanged;
      *place = from[at];
    }
  });
}

llvm::Error Transfer::for_each_read(const Layout& layout, Address buffer, Send send) {
  for (const Layout::Part& read : layout.reads) {
    if (llvm::Error error = send(buffer + read.offset, host(read.host.low), read.host.size())) return error;
  }
  return llvm::Error::success();
}

llvm::Error Transfer::for_each_result(const Layout& layout, Address buffer, char* staging, Fetch fetch) {
  for (const Layout::Write& write : layout.writes) {
    if (llvm::Error error = fetch(staging, buffer + write.offset, write.host.size())) return error;
    staging += padded(write.host.size());
    const Span bits = bits_of(write);
    if (bits.is_empty()) continue;
    if (llvm::Error error = fetch(staging, buffer + layout.bits_offset() + bits.low, bits.size()))
      return error;
    staging += padded(bits.size());
  }
  return llvm::Error::success();
}

llvm::Error Transfer::upload(const Layout& layout, Address buffer, char* staging, Stream stream) const {
  return for_each_read(layout, buffer, [&](Address to, const char* from, std::int64_t size) {
    copy(staging, from, size);
    return upload(to, std::exchange(staging, staging + padded(size)), size, stream);
  });
}

void Transfer::commit_marked(const Layout::Write& write, const char* data, const std::uint64_t* bits) const {
  const std::int64_t lead = write.offset % 64;
  const std::int64_t words = bits_of(write).size() / 8;
  constexpr std::int64_t words_per_task = bytes_per_task / 64;
  run_pieces(llvm::divideCeilSigned(words, words_per_task), threads_, [&](int, std::int64_t task) {
    Span run;  // Of marked bytes that are not yet stored, from the start of the write.
    const auto flush = [&] {
      run = {std::max<std::int64_t>(run.low, 0), std::min(run.high, write.host.size())};
      if (!run.is_empty()) std::memcpy(host(write.host.low + run.low), data + run.low, run.size());
    };
    for (std::int64_t k = task * words_per_task; k < std::min(words, (task + 1) * words_per_task); ++k) {
      for (std::uint64_t word = bits[k]; word != 0; word &= word + (word & -word)) {
        const int skipped = std::countr_zero(word);
        const std::int64_t at = 64 * k + skipped - lead;
        if (at != run.high) {
          flush();
          run.low = at;
        }
        run.high = at + std::countr_one(word >> skipped);
      }
    }
    flush();
  });
}

void Transfer::commit(const Layout& layout, const char* staging) const {
  for (const Layout::Write& write : layout.writes) {
    const char* data = std::exchange(staging, staging + padded(write.host.size()));
    if (write.is_marked) {
      commit_marked(write, data, reinterpret_cast<const std::uint64_t*>(staging));
      staging += padded(bits_of(write).size());
    } else if (write.step == 0) {
      copy(host(write.host.low), data, write.host.size());
    } else {
      for (std::int64_t at = 0; at < write.host.size(); at += write.step) {
        std::memcpy(host(write.host.low + at), data + at, write.width);
      }
    }
  }
}

}  // namespace lambdajit::cuda
