// The calls that have run on the GPU since everything was last written back, so that the CPU can repeat them.
//
// Host memory still holds what they started from, except for the parts that have been lent to the host, such
// as halos. The log keeps what those held at the start, and what they held when they went back to the GPU.
#pragma once

#include <variant>

#include "runtime/cuda/run.hpp"
#include "runtime/dispatch/kernel.hpp"
#include "runtime/region/recorded.hpp"
#include "runtime/support/span_set.hpp"

namespace lambdajit::resident {

class ReplayLog {
 public:
  static constexpr std::size_t most_entries = 4096;
  static constexpr std::int64_t most_bytes = 64 << 20;

  // Holds the task as it is before it runs.
  struct Call {
    Call(const cuda::Task& task, Kernel& kernel);

    lambdajit_call call;
    Kernel* kernel;
    std::int64_t begin;
    Variant variant;  // With the contents of the call's tables.
    std::vector<std::uint64_t> slots;
    region::AlignedBytes arguments;
    region::AlignedBytes start;  // The initial value of a scan, if it has one.
  };

  void add(Call call, const SpanSet& touched);
  // Before the host changes these bytes.
  void note_lent(const SpanSet& bytes);
  // When the GPU takes these bytes from the host.
  void note_sent(const SpanSet& bytes);

  bool has_room_for(std::int64_t bytes) const {
    return entries_.size() < most_entries && bytes_ + bytes <= most_bytes;
  }
  const SpanSet& touched() const { return touched_; }
  int calls() const { return calls_; }

  // Bytes that were lent and are not `on_gpu` end as they are now.
  llvm::Error replay(const Settings& settings, const SpanSet& on_gpu);

 private:
  struct Patch {
    std::int64_t address;
    std::string bytes;

    static std::vector<Patch> of(const SpanSet& bytes);
    void apply() const;
  };

  std::vector<Patch> origins_;
  std::vector<std::variant<Call, Patch>> entries_;
  SpanSet touched_, lent_;
  std::int64_t bytes_ = 0;
  int calls_ = 0;
};

}  // namespace lambdajit::resident
