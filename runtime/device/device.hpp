// What the scheduler asks of the CPU and of a GPU alike.
#pragma once

#include <llvm/Support/Error.h>

#include "runtime/model/bounds.hpp"
#include "runtime/model/code.hpp"
#include "runtime/proof/remedy.hpp"

namespace lambdajit {

class Trace;

// Some steps of a call, and how they are to run.
struct Task {
  const lambdajit_call& call;
  const Code& code;
  // Null for the program's own code, and in a replay. A GPU leaves its footprints in no useful state.
  BoundCall* bound;
  llvm::ArrayRef<std::uint64_t> slots;  // With the addresses of the cells.
  Radius radius{};
  std::int64_t begin, end;
  int threads = 1;  // Of the host. For a GPU they stage the copies.
  Tuning tuning;

  // For the CPU.
  double time_per_step = 0;        // Zero if it is unknown.
  std::int64_t fixed_grain = 0;    // Under exact maths, the steps that are summed by themselves.
  bool may_block = false;          // Its steps may wait for each other.
  bool streams = false;            // Built code is to stream its outputs.
  const Remedy* remedy = nullptr;  // If the code has one.

  // For a GPU.
  Trace* trace = nullptr;
  std::uint64_t resident = 0;           // The bases whose memory is there already...
  llvm::ArrayRef<std::int64_t> shifts;  // ...and, if given, how far from each its copy lies.
};

struct Progress {
  enum Trouble : std::uint8_t {
    none,
    no_memory,
    not_a_number,
    ties,
    // A journal cannot go on: a vector must grow, or a step needs the program's own code.
    full,
    stopped,
    failure
  };

  std::int64_t done;  // The steps before this have taken effect, and no others, except in resident memory.
  Trouble trouble = none;
  std::string message;  // Of a failure.
  bool was_tiled = false;
  bool is_cold = false;     // Its time says little about later calls.
  std::int64_t busy = 0;    // The time of the CPU's threads, added up.
  std::int64_t detour = 0;  // Where a journal cannot go on, the cause lies within this many steps.
};

class Device {
 public:
  virtual ~Device() = default;

  // For the compiler thread.
  virtual Target target() const = 0;
  // All that affects the code besides the kernel and the variant.
  virtual std::string identity() const = 0;
  // From what the compiler gives to what is cached.
  virtual llvm::Expected<std::string> assemble(llvm::StringRef code) { return code.str(); }
  virtual llvm::Expected<void*> load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses,
                                     debug_mode tool) = 0;

  // The knobs that matter to a task, with the values worth trying. None of them changes an exact result.
  virtual tune::Choices offer(const Task& task) const = 0;
  virtual Progress run(const Task& task) = 0;

  const char* const name;

 protected:
  explicit Device(const char* name) : name(name) {}
};

Device& host();

}  // namespace lambdajit
