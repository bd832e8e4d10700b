// The C boundary between a user's program and the runtime. Binaries hold these layouts for ever, so a
// structure only grows at its end, together with its version.
#pragma once

#include <cstddef>
#include <cstdint>

#define LAMBDAJIT_API __attribute__((visibility("default")))

extern "C" {

enum : std::uint32_t { lambdajit_abi_version = 2 };

// What the plugin saw in a kernel. Without the plugin, every bit is set.
enum : std::uint32_t {
  lambdajit_kernel_unbounded = 1,     // Has loops or calls, so `cost` is only a lower bound.
  lambdajit_kernel_may_block = 2,     // Has atomics or outside calls, so one element may wait for another.
  lambdajit_kernel_approximates = 4,  // The program's flags allow other maths functions than its library's.
  lambdajit_kernel_sets_errno =
      8,  // It calls maths functions, and the program's flags have them set `errno`.
  lambdajit_kernel_large_frame =
      16,  // Inlined beside its copy for the runtime, it would take that stack twice.
  lambdajit_kernel_orders_errno = 32,  // It may set several values of `errno`, and the last must remain.
  lambdajit_kernel_has_scratch = 64,   // Its bitcode holds only where no step reaches an effect.
};

// Zero at first, then written by the runtime. Accessed with relaxed atomics.
struct lambdajit_kernel_state {
  std::int64_t inline_below;  // Calls with fewer steps need not enter the runtime.
  std::int64_t credit;
  void* runtime;
  std::int64_t sampled_below;  // Nor do these, for `credit` more calls.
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
  const void* built;      // Null, or what the plugin has made of the bitcode. It starts with who can read it.
};

enum lambdajit_policy : std::uint32_t {
  lambdajit_no_policy,
  lambdajit_seq,
  lambdajit_unseq,
  lambdajit_par,
  lambdajit_par_unseq,
};

enum lambdajit_skeleton : std::uint32_t {
  lambdajit_in_order,  // The program runs the call itself; the runtime checks settings and reports.
  lambdajit_map,
  lambdajit_reduce,
  // These run as a whole, in one version of the code.
  lambdajit_scan,      // `total` is the initial value, or null.
  lambdajit_select,    // `total` gets the number of elements kept.
  lambdajit_search,    // `total` gets the first step that passes the test, or `steps`.
  lambdajit_extremes,  // `total` gets the places of the least and of the greatest.
  lambdajit_sort,      // `total` holds where the second of two sorted runs starts, or -1 if there are none.
  lambdajit_pieces,    // Only ahead-of-time code, which shares itself between threads.
  lambdajit_parts,     // `run_whole` makes other calls, with `total` as their `part_of`.
  lambdajit_merge,     // The arguments start with the first range's length. `total` gets the output's.
};

enum : std::uint32_t {
  lambdajit_call_predicate = 1,       // The callable decides, so its maths is always exact.
  lambdajit_call_bitwise = 2,         // The arguments can be copied as bytes, so nothing points into them.
  lambdajit_call_changes_itself = 4,  // The callable is not const.
  lambdajit_call_exclusive = 8,       // A scan leaves each element out of its own sum.
  lambdajit_call_stable = 16,         // A sort keeps the order of equal elements.
  lambdajit_call_least = 32,          // Extremes finds the first of the least...
  lambdajit_call_greatest = 64,       // ...or the first of the greatest; with both, the last of those.
  lambdajit_call_has_rest = 128,      // After the call, the program itself folds the last few elements.
  lambdajit_call_open_ended = 256,    // A search whose second range may end at the first match.
  lambdajit_call_loop = 1024,         // It was written as a `for` loop.
  lambdajit_call_associative = 2048,  // The adapter knows that `combine` is, to the bit.
  lambdajit_call_packs = 4096,        // No two steps of a scan store to one place.
  lambdajit_call_owning = 8192,       // The values of a reduction cannot be copied as bytes.
  lambdajit_call_unique = 16384,      // A select tests neighbours, where the library tests the last one kept.
  lambdajit_call_runs = 32768,        // A scan's values end in a word that counts runs; see segments.hpp.
  lambdajit_call_may_wait = 65536,    // In a region, the program touches no element around the call.
  lambdajit_call_stencil = 131072,    // A map over a grid; see stencil_abi.hpp.
  lambdajit_call_stays_cached = 262144,  // Set by a region: the output is used again at once.
  lambdajit_call_has_fences = 524288,    // Set by the runtime: placed fences guard all that the call reads.
  lambdajit_call_integers = 1 << 20,     // The values are integers...
  lambdajit_call_floating = 1 << 21,     // ...or floating-point numbers, rather than a type of the user's.
  // A set operation keeps the values that only the first range has, that only the second has, or that both
  // have. A merge has none of these bits, and keeps all.
  lambdajit_call_keeps_first = 1 << 22,
  lambdajit_call_keeps_second = 1 << 23,
  lambdajit_call_keeps_common = 1 << 24,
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
  // In place of `run`, for a skeleton that runs as a whole. No threads means as the standard algorithm does.
  void (*run_whole)(void* arguments, std::int64_t steps, void* total, int threads);
  void* total;
  std::size_t value_size;  // Of what the element functions hand to each other.
  std::size_t value_alignment;
  const char* why_in_order;
  void* part_of;  // Null, or the call that reports for this one.
};

// A `for` loop that the plugin has made a kernel of. Accessed with relaxed atomics.
struct lambdajit_loop_state {
  std::int64_t fewest_steps;  // With fewer, the program runs its loop and does not ask.
  std::int64_t rest, last_rest;
};

// Like a `lambdajit_call`, as far as that is the same each time.
struct lambdajit_loop {
  const lambdajit_kernel* kernel;
  lambdajit_loop_state* state;
  const char* file;
  std::int64_t line;
  std::int64_t skeleton, policy;
  std::int64_t most_steps;  // Beyond that, the kernel's counters could overflow.
  std::int64_t arguments_size, value_size;
  // The arguments start with `run`. For a search it stores the first step that leaves the loop, or `end`.
  void (*run)(void* arguments, std::int64_t begin, std::int64_t end, void* total, bool fresh);
  void (*merge)(void* arguments, void* total, void* part);
  std::int64_t
      bound_reads;  // Then come so many pairs: the start and the end of what its bound was read from.
};

// The three copies of a `critical_vector`. The runtime changes the last two members, with atomics.
struct lambdajit_critical {
  char* copies[3];
  std::int64_t count, element_size;
  std::int64_t repairs;
  std::int64_t writers;  // Algorithms that are writing the first copy, which then has no vote to lose.
};

// The elements in a block of a scan. Its grouping under exact maths follows from this.
enum : std::int64_t { lambdajit_scan_block = 8192 };

enum lambdajit_phase : std::uint32_t { lambdajit_gather, lambdajit_advance, lambdajit_scatter };

struct lambdajit_setting {
  const char* name;  // As the environment variable is named.
  const char* value;
};

// Not zero while some setting or region needs to see every call, however small.
LAMBDAJIT_API extern int lambdajit_watchers;

// Likewise for copies, fills and comparisons of trivial types, which otherwise never come to the runtime. If
// it is not zero, ask the function, which is async-signal-safe.
LAMBDAJIT_API extern int lambdajit_trivial_watchers;
LAMBDAJIT_API bool lambdajit_watches_trivial_calls();

// Whether this thread has a GPU's context, so that a pointer may lead where the host cannot read.
LAMBDAJIT_API bool lambdajit_may_meet_gpu_memory();

// These return null, or the message of an error; in that case they have done nothing.
LAMBDAJIT_API const char* lambdajit_run(const lambdajit_call* call);
LAMBDAJIT_API const char* lambdajit_configure(const lambdajit_setting* settings, std::size_t count);
LAMBDAJIT_API const char* lambdajit_enter_scope(const lambdajit_setting* settings, std::size_t count);
LAMBDAJIT_API void lambdajit_leave_scope();

// Gives how many steps have run, or for a search have been passed. The program's loop does the rest.
LAMBDAJIT_API std::int64_t lambdajit_run_loop(const lambdajit_loop* loop, void* arguments, std::int64_t steps,
                                              void* total) noexcept;

// If a call in order has a `total`, the runtime may store the time there in place of reporting. This follows.
LAMBDAJIT_API void lambdajit_end_in_order(const lambdajit_call* call);

// `file` is a constant of the library whose calls may be deferred. With null, none may.
LAMBDAJIT_API const char* lambdajit_enter_region(const char* file);
LAMBDAJIT_API const char* lambdajit_leave_region();
LAMBDAJIT_API const char* lambdajit_fence_all();
LAMBDAJIT_API const char* lambdajit_fence(const void* first, const void* last);
LAMBDAJIT_API void lambdajit_discard(const void* first, const void* last);

// What code with fences is about to do while calls wait; see docs/internals/fences.md.
enum lambdajit_meeting : std::uint32_t {
  lambdajit_meet_anything,
  lambdajit_meet_read,  // Of `size` bytes at `place`.
  lambdajit_meet_write,
  lambdajit_meet_call,    // Of the function at `place`.
  lambdajit_meet_return,  // To the address `place`.
  lambdajit_meet_clock,
  lambdajit_meet_ranks,  // A blocking call of MPI: another rank may be waiting for this one.
  lambdajit_meet_send,   // MPI reads `size` items at `place`, whose datatype is given as `library`.
  lambdajit_meet_receive,
  lambdajit_meet_guard,  // The test of whether a local static has been initialised.
  // These hold only if `library` is the system's own function.
  lambdajit_meet_library,     // It reaches nothing but what is met apart.
  lambdajit_meet_allocation,  // Of `size` bytes. It throws if there are none.
  lambdajit_meet_release,     // Of the block at `place`.
  lambdajit_meet_stream,      // Output to the `std::ostream` at `place`.
  lambdajit_meet_string,      // A change of libstdc++'s string at `place`, which may grow by `size`.
};

// How many threads have calls that wait outside any region, and whether this one has.
LAMBDAJIT_API extern int lambdajit_waiting_threads;
LAMBDAJIT_API extern __thread bool lambdajit_is_waiting;
LAMBDAJIT_API void lambdajit_meet(lambdajit_meeting meeting, const void* place, std::int64_t size,
                                  const void* library) noexcept;

// How many are known. A call votes on what it reads of those.
LAMBDAJIT_API extern int lambdajit_critical_vectors;
LAMBDAJIT_API void lambdajit_add_critical(lambdajit_critical* vector);
LAMBDAJIT_API void lambdajit_remove_critical(lambdajit_critical* vector);
// On the elements [first, last). These two give null, or the message of an error.
LAMBDAJIT_API const char* lambdajit_vote(lambdajit_critical* vector, std::int64_t first, std::int64_t last);
// If `first` points into a first copy: from there to `last`, or to the end if that is null.
LAMBDAJIT_API const char* lambdajit_vote_at(const void* first, const void* last);
// Gives the other two copies what the first has.
LAMBDAJIT_API void lambdajit_spread(lambdajit_critical* vector, std::int64_t first, std::int64_t last);

// Runs each of `count` pieces once, on up to `threads` threads.
LAMBDAJIT_API void lambdajit_run_pieces(std::int64_t count, int threads,
                                        void (*run)(void* data, std::int64_t piece), void* data);
// Takes each block through its three phases on one thread. Blocks advance one at a time, in order.
LAMBDAJIT_API void lambdajit_run_chain(std::int64_t blocks, int threads,
                                       void (*run)(void* data, lambdajit_phase, int thread,
                                                   std::int64_t block),
                                       void* data);

// A function that the plugin embeds as "lambdajit.<role>". A null role ends a list.
struct lambdajit_element {
  const char* role;
  void (*function)(void* arguments, std::int64_t step, void* total, void* part);
};

// What every call of a kernel will say, for the plugin to build code by.
struct lambdajit_usage {
  lambdajit_skeleton skeleton;
  lambdajit_policy policy;
  std::uint32_t flags;
  std::uint32_t value_size, value_alignment;
  std::uint32_t stencil_rank, stencil_grids;
  std::uint32_t stencil_sizes[8];  // Of the elements of the output and of the first inputs.
};

// The plugin replaces each call of this with a descriptor that holds the bitcode of `elements`.
inline const lambdajit_kernel* lambdajit_embed(const lambdajit_kernel* plain,
                                               const lambdajit_element* /*elements*/,
                                               const lambdajit_usage* /*usage*/) noexcept {
  return plain;
}

}  // extern "C"
