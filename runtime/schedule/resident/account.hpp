// Judges the calls between two full fences as a whole: what they would gain on arrays that are on the GPU
// already, against copying those arrays once. The first of the calls remembers the outcome, so a region that
// repeats goes to the GPU from its start.
#pragma once

#include <atomic>

#include "runtime/base/span_set.hpp"

namespace lambdajit {

class Account {
 public:
  // `memory` belongs to the call's kernel. Times are in nanoseconds.
  void add(std::atomic<bool>& memory, double gain, const SpanSet& needed, const SpanSet& written,
           double time_per_byte) {
    if (memory_ == nullptr) memory_ = &memory;
    const SpanSet sent = needed - there_;
    profit_ += gain - time_per_byte * double(sent.size() + (written - written_).size());
    there_ |= needed | written;
    written_ |= written;
  }

  // The host takes these bytes, so later calls pay for them again.
  void lend(const SpanSet& bytes) {
    there_ -= bytes;
    written_ -= bytes;
  }

  bool is_open() const { return memory_ != nullptr; }
  bool pays() const { return profit_ > 0 || (memory_ != nullptr && *memory_); }

  void close() {
    if (memory_ == nullptr) return;
    *memory_ = profit_ > 0;
    *this = {};
  }

 private:
  std::atomic<bool>* memory_ = nullptr;
  double profit_ = 0;
  SpanSet there_, written_;
};

}  // namespace lambdajit
