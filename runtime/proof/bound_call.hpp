// A call's steps with a summary: its slots, its footprints, and what they prove.
#pragma once

#include "runtime/proof/last_proof.hpp"

namespace lambdajit {

// Which of a call's pointers lead into the memory of a GPU.
struct Residence {
  std::uint64_t bases = 0;
  bool is_beyond_host = false;     // Some of that memory is not managed...
  bool on_another_device = false;  // ...and belongs to another GPU than the one that was asked.
};

// Memory that the host cannot read by itself.
class FarMemory {
 public:
  virtual bool read(std::uintptr_t address, void* into, std::size_t size) const = 0;
  // Also bounds by their allocations the footprints that were unknown.
  virtual Residence locate(const Summary& summary, Evaluation& evaluation) const = 0;

 protected:
  ~FarMemory() = default;
};

// An access that some step makes, outside the call's arguments.
struct Touch {
  // Memory that stays in one place and is no larger than this counts as a variable or a table.
  static constexpr std::int64_t largest_variable = 16 << 10;

  Footprint print;
  std::uint32_t access;
  bool writes;
  bool is_certain;   // It touches `width` bytes at `step * i + offset` in each of its steps.
  bool is_element;   // Step i has its own bytes, at a place that is known exactly.
  bool is_variable;  // As opposed to an array.
  bool is_discarded = false;

  Span span() const { return print.span(); }
};

struct BoundCall {
  // Of the steps [begin, end).
  BoundCall(const Summary& summary, const lambdajit_call& call, std::int64_t begin, std::int64_t end,
            const FarMemory* far = nullptr, ColumnScanner scan = {}, LastProof* last = nullptr);

  llvm::SmallVector<Touch, 4> touches() const;
  // What the runtime itself reads of the call's memory, and what the program may change once it returns.
  SpanSet variables() const;

  const Summary& summary;
  Evaluation evaluation;
  Residence residence;
  Verdict verdict;

 private:
  bool has_fences_;
};

// Whether a scan of the data could bound some access.
bool gains_by_scanning(const Summary& summary);

// As `Touch::is_certain`.
bool is_certain(const Access& access, const Footprint& print);

}  // namespace lambdajit
