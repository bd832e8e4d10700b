// The C boundary between a user's program and the runtime. Binaries hold these layouts for ever, so a
// structure only grows at its end, together with its version.
#pragma once

#include <cstddef>
#include <cstdint>

#define LAMBDAJIT_API __attribute__((visibility("default")))

extern "C" {

enum : std::uint32_t { lambdajit_abi_version = 1 };

// What the plugin saw in a kernel. Without the plugin, every bit is set.
enum : std::uint32_t {
  lambdajit_kernel_unbounded = 1,  // Has loops or calls, so `cost` is only a lower bound.
  lambdajit_kernel_may_block = 2,  // Has atomics or outside calls, so one element may wait for another.
};

// Zero at first, then written by the runtime. Accessed with relaxed atomics.
struct lambdajit_kernel_state {
  std::int64_t inline_below;  // Calls with fewer steps need not enter the runtime...
  std::int64_t credit;        // ...this many more times, if the kernel is unbounded.
  void* runtime;
};

// One instantiation of a skeleton. The first four members are the same in every version.
struct lambdajit_kernel {
  std::uint32_t version;
  std::uint32_t flags;
  lambdajit_kernel_state* state;
  const char* lambda;    // "file:line" of the callable, or null.
  const char* declined;  // Why there is no bitcode, or null.
  std::uint64_t cost;    // Rough instructions per step.
  const char* bitcode;
  std::uint64_t bitcode_size;
  const void* const* addresses;  // The globals and outside functions that the bitcode names.
  std::uint64_t address_count;
  std::uint8_t hash[16];  // Of the bitcode.
};

enum lambdajit_policy : std::uint32_t {
  lambdajit_no_policy,
  lambdajit_seq,
  lambdajit_unseq,
  lambdajit_par,
  lambdajit_par_unseq,
};

enum lambdajit_skeleton : std::uint32_t {
  lambdajit_in_order,  // The program runs the call itself; the runtime only checks settings and reports.
  lambdajit_map,
  lambdajit_reduce,
};

enum : std::uint32_t {
  lambdajit_call_predicate = 1,       // The callable decides, so its maths is always exact.
  lambdajit_call_bitwise = 2,         // The arguments can be copied as bytes, so nothing points into them.
  lambdajit_call_changes_itself = 4,  // The callable is not const.
};

struct lambdajit_call {
  std::uint32_t version;
  lambdajit_skeleton skeleton;
  lambdajit_policy policy;
  std::uint32_t flags;
  const lambdajit_kernel* kernel;
  const char* file;
  std::int64_t line;
  std::int64_t elements;  // For reports; -1 when unknown.
  std::int64_t steps;     // A step covers one element or a small fixed group.
  void* arguments;
  std::size_t arguments_size;
  // Runs steps [begin, end) ahead of time. A reduction folds them into `total`, or constructs it if `fresh`.
  void (*run)(void* arguments, std::int64_t begin, std::int64_t end, void* total, bool fresh);
  // Reductions only: folds `part` into `total` and destroys `part`.
  void (*merge)(void* arguments, void* total, void* part);
  void* total;
  std::size_t total_size;
  std::size_t total_alignment;
  const char* why_in_order;
};

struct lambdajit_setting {
  const char* name;  // As the environment variable is named.
  const char* value;
};

// Not zero while some setting needs to see every call, however small.
LAMBDAJIT_API extern int lambdajit_watchers;

// These return null, or the message of an error; in that case they have done nothing.
LAMBDAJIT_API const char* lambdajit_run(const lambdajit_call* call);
LAMBDAJIT_API const char* lambdajit_configure(const lambdajit_setting* settings, std::size_t count);
LAMBDAJIT_API const char* lambdajit_enter_scope(const lambdajit_setting* settings, std::size_t count);
LAMBDAJIT_API void lambdajit_leave_scope();

// A function that the plugin embeds as "lambdajit.<role>". A null role ends a list.
struct lambdajit_element {
  const char* role;
  void (*function)(void* arguments, std::int64_t step, void* total, void* part);
};

// The plugin replaces each call of this with a descriptor that holds the bitcode of `elements`.
inline const lambdajit_kernel* lambdajit_embed(const lambdajit_kernel* plain,
                                               const lambdajit_element* /*elements*/) noexcept {
  return plain;
}

}  // extern "C"
