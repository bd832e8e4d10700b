// The calls that have run on the GPU since everything was last written back, so that the CPU can repeat them.
//
// Host memory still holds what they started from, except for the parts that have been lent to the host, such
// as halos. The log keeps what those held at the start, and what they held when they went back to the GPU.
// The program may be using them meanwhile, so a replay runs on a copy of the arrays.
#pragma once

#include <variant>

#include "runtime/proof/reach.hpp"
#include "runtime/schedule/call.hpp"

namespace lambdajit {

class ReplayLog {
 public:
  static constexpr std::size_t most_entries = 4096;
  static constexpr std::int64_t most_bytes = 64 << 20;

  // Holds a task as it is before it runs.
  struct Entry {
    Entry(const Task& task, Kernel& kernel, const Reach& reach);

    lambdajit_call call;
    Kernel* kernel;
    std::int64_t begin;
    Radius radius;
    Variant variant;  // With the contents of the call's tables.
    std::vector<std::uint64_t> slots, bases;
    std::vector<Span> hulls;  // Of each base that points into an array.
    AlignedBytes arguments;
    AlignedBytes start;  // The initial value of a scan, if it has one.
  };

  void add(Entry entry, const SpanSet& touched);
  // Before the host changes these bytes.
  void note_lent(const SpanSet& bytes);
  // When the GPU takes these bytes from the host.
  void note_sent(const SpanSet& bytes);

  bool has_room_for(std::int64_t bytes) const {
    return entries_.size() < most_entries && bytes_ + bytes <= most_bytes;
  }
  const SpanSet& touched() const { return touched_; }
  int calls() const { return calls_; }

  // Gives the host the mirror's dirty bytes, and stores to no others.
  llvm::Error replay(const Settings& settings, const Mirror& mirror);

 private:
  struct Patch {
    Span span;
    std::string bytes;

    static std::vector<Patch> of(const SpanSet& bytes);
  };

  std::vector<Patch> origins_;
  std::vector<std::variant<Entry, Patch>> entries_;
  SpanSet hulls_, touched_, lent_;
  std::int64_t bytes_ = 0;
  int calls_ = 0;
};

}  // namespace lambdajit
