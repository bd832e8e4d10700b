// What one step of a kernel does to memory, in terms of the step's index and the values that the call
// captured. Analysis makes it once per kernel; every call evaluates it on its real pointers and sizes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {

using NodeId = std::uint32_t;
inline constexpr std::uint32_t absent = ~0U;

enum class Op : std::uint8_t {
  // The same in every step.
  constant,   // `value`
  arguments,  // The address of the kernel's arguments.
  global,     // Entry `value` of the address table.
  load,       // `width` bits at address a.
  is_system,  // Whether address a lies in the C or the C++ library.
  own_copy,   // The address of the calling thread's `thread_local`, which is entry `value`.
  total,      // The address of a reduction's total.
  // The same in every step if their operands are.
  add,
  sub,
  mul,
  shl,
  lshr,
  ashr,
  udiv,
  sdiv,
  urem,
  srem,
  bit_and,
  bit_or,
  bit_xor,
  smin,
  smax,
  umin,
  umax,
  zext,
  sext,
  trunc,    // From the width of a.
  compare,  // a `predicate` b
  select,   // a ? b : c
  // Sets of values.
  index,    // The step. Also the guard that lets every step through.
  any,      // Nothing is known.
  data,     // The aligned number at address a. If `value` is 1, it is a pointer that is followed.
  nothing,  // Never reached.
  counter,  // Each of 0..a. `value` is 1 if a is the exact count of a loop's back edges.
  either,   // a or b
  when,     // b, if guard a lets some step through.
  clamp,    // a, known to satisfy `predicate` b.
  guard,    // Those steps of guard a in which b `predicate` c can hold.
};

enum class Predicate : std::uint8_t { eq, ne, ult, ule, ugt, uge, slt, sle, sgt, sge };

// Operands come before their users.
struct Node {
  Op op = Op::any;
  std::uint8_t width = 64;
  Predicate predicate = Predicate::eq;
  bool uniform = false;
  NodeId a = absent, b = absent, c = absent;
  std::int64_t value = 0;
};

// A load from the same address in every step. If nothing writes there, the runtime reads it once per call
// and hands it to the code, or makes it a constant.
struct Slot {
  NodeId node;
  std::uint32_t name;
  std::uint32_t relative_to = absent;  // For an end pointer: the slot of its begin.
  NodeId guard = absent;               // The steps that read it; `absent` for all.
  bool is_pointer = false;
  bool in_arguments = false;
  bool is_used = false;  // By the code, rather than by the proof alone.
  bool pays = false;     // A trip count, divisor, stride or flag.
};

// Which slots keep their values through a call.
enum class Stable : std::uint8_t { none, arguments, all };

inline bool covers(Stable stable, const Slot& slot) {
  return stable == Stable::all || (stable == Stable::arguments && slot.in_arguments);
}

// A pointer that accesses are offsets from.
struct Base {
  NodeId node;
  NodeId storage_end = absent;  // Set if accesses cannot leave [node, storage_end).
  std::uint32_t name;
  bool is_arguments = false;
  bool is_constant = false;
  bool is_range = false;          // The iterator of an input range, every element of which is valid.
  bool is_only_followed = false;  // The code never stores, compares or converts a pointer made from it.
};

enum class AccessKind : std::uint8_t {
  read,
  write,
  same_write,  // Every step that writes stores the same constant in the same place.
  cell,        // An integer that steps only add to, or the like, so each thread may keep its own.
  atomic,
};

// The element function that makes an access, where it is one that writes the results.
enum class Role : std::uint8_t { other, store, reject };

struct Access {
  std::uint32_t base;  // `absent` when the pointer itself comes from data.
  NodeId address, size, guard;
  NodeId by_data = absent;  // For an address without a bound: the same, in terms of what the step has read.
  std::uint32_t name;
  AccessKind kind;
  Role role = Role::other;
  bool depends_on_data = false;
  bool is_floating = false;
  bool is_table = false;       // A read of plain numbers at places that neither step nor data choose.
  bool unconditional = false;  // Every step makes it, exactly once.
  bool is_choice = false;      // Some instruction that makes it may access another base instead.
  bool in_load = false;        // The element function `load` makes it.
  bool is_grid = false;        // To a stencil's grid. Its footprint comes from the grid, not from the nodes.
  bool is_own = false;         // To memory of its thread alone; see compile/analysis/own_memory.hpp.
  std::array<bool, 2> unused{};  // In place of padding, here and below.

  bool writes() const { return kind != AccessKind::read; }
};

// Something other than a plain access: it may touch anything, throw, or wait.
struct Effect {
  NodeId guard;
  std::uint32_t text;
  NodeId target = absent;     // Of a call through a fixed pointer.
  bool is_atomic = false;     // Then its accesses are listed too.
  bool is_rare = false;       // It only prints or ends the step, and not every step does.
  bool is_contained = false;  // It changes no memory that the call uses, apart from its thread's own.
  bool unused = false;
};

// A stencil's read of its inputs, at these offsets from the position.
struct Tap {
  NodeId guard;
  std::array<NodeId, 3> offsets;
};

// A call whose callee may have bitcode of its own.
struct CallSite {
  std::uint32_t number;
  NodeId guard;
  NodeId target = absent;  // Set if it is the same in every step.
  // Otherwise it is reached from what `access` reads, by adding each offset, last first, and loading.
  std::uint32_t access = absent;
  std::array<std::int32_t, 3> offsets{};
  std::uint32_t hops = 0;
  // If that access walks the same list in every step: its loop, as so many levels out from the call.
  NodeId back_edges = absent;
  std::uint32_t loops_up = 0;
};
inline constexpr std::size_t most_sites = 64;

// Of a comparator that orders by a key.
struct KeyFacts {
  std::uint32_t value_size = 0;  // Holds only for values of this size. Zero if there is no key.
  std::uint8_t bytes = 0;        // Over eight, only a sort on the CPU can use it.
  bool is_floating = false;
  bool is_whole_value = false;  // Then values that tie are the same.
  bool may_be_text = false;     // With no key: it starts by comparing the bytes of two strings.

  bool fits_word() const { return bytes <= 8; }
};

// An access that reaches `size` bytes at `offset`, and multiples of `stride`, from its base. No size:
// unknown.
struct Field {
  std::int32_t stride = 0, offset = 0, size = 0;
};

// A write that each step makes at most once, and so can leave to the runtime.
struct Note {
  enum Kind : std::uint8_t {
    // Updates of an integer.
    add,
    subtract,
    bit_and,
    bit_or,
    bit_xor,
    smin,
    smax,
    umin,
    umax,
    // Their order shows.
    store,
    float_add,
    float_subtract,
    append,
  };

  std::uint32_t access = absent;  // Unless it appends. Then this is...
  NodeId end = absent;            // ...the address of the vector's end.
  std::uint32_t size;
  std::uint32_t fence = 0;  // One for each base. An append has two: the spare capacity, and the end.
  Field field;
  std::uint32_t leader = absent;  // An earlier note whose place it has, `distance` bytes further on.
  std::int32_t distance = 0;
  std::int32_t constant = 0;  // If not zero, the operand of every update.
  Kind kind = store;
  bool is_atomic = false;
  bool is_conditional = false;  // The program stores only a new extreme.
  bool unused = false;

  bool commutes() const { return kind < store; }
};

struct JournalRead {
  std::uint32_t access;
  std::uint32_t size;  // Zero if it varies, or is huge.
  Field field;
  bool follows_write;  // In its step.
  bool is_loose;       // No footprint will hold it, so the code tests it against the fences.
  bool is_penned;      // The data choose its place, so code that runs ahead tests it against its footprint.
  bool unused = false;
};

// What a map's step does on the paths that end without an effect; see journal.hpp.
struct Journal {
  std::vector<Note> notes;  // In the order of a step.
  std::vector<JournalRead> reads;
  std::vector<NodeId> stops;  // The guards of the other paths.
  std::uint32_t fences = 0;
  bool is_possible = false;
  bool can_run_ahead = false;  // Its steps can be made harmless on data that they were not meant to see.

  bool has_atomics() const { return std::ranges::any_of(notes, &Note::is_atomic); }
  bool can_stop(bool runs_ahead) const {
    return runs_ahead || (fences != 0 && std::ranges::any_of(reads, &JournalRead::is_loose));
  }
};

// Containers whose storage the steps reach, or other objects, through a pointer that they read from each.
struct Owner {
  std::uint32_t pointer;  // The access that reads it.
  NodeId offsets;         // Of the bytes that are used, unless the container knows its size.
  format::Ownership kind;
  bool is_written;
  std::array<bool, 2> unused{};
};

// Where the calling thread keeps some of its own memory.
struct OwnSpan {
  NodeId low, high;
};

struct Summary {
  std::vector<Node> nodes;
  std::vector<Slot> slots;
  std::vector<Base> bases;
  std::vector<Access> accesses;
  std::vector<Effect> effects;
  std::vector<CallSite> sites;
  std::vector<Tap> taps;
  std::vector<std::uint32_t> cells;     // Their accesses. The code gets their addresses after the slots.
  std::vector<NodeId> signed_divisors;  // The same in every step. With -1, a division may overflow and trap.
  std::vector<NodeId> divisors;         // The same in every step, whether or not every step divides.
  std::vector<char> texts;              // Names and descriptions, each ended by a zero.
  std::vector<Owner> owners;            // Empty unless they account for every access that has no base.
  std::vector<OwnSpan> own_spans;
  std::uint32_t data_base =
      absent;  // A null pointer. For a GPU it is the base of the accesses that have none.
  Journal journal;
  KeyFacts key;
  bool is_equivalence = false;    // `matches` is, NaNs apart.
  bool is_associative = false;    // `combine` is, to the bit.
  bool step_may_trap = false;     // Or never end, on data that it was not meant to see.
  bool may_abort = false;         // Or divide by what depends on the step.
  bool ignores_rounding = false;  // Nothing is rounded, or the program's flags give up exact results.
  bool uses_locale = false;
  bool uses_thread_local = false;
  bool has_effects_set_aside = false;  // Code with all slots stable cannot have them.
  // The parts above hold only while no slot changes. These hold for the code as it was embedded.
  bool arguments_escape = false;
  bool writes_arguments = false;
  bool has_effects = false;

  std::string text(std::uint32_t offset) const { return &texts[offset]; }
  std::uint32_t base_on_gpu(const Access& access) const {
    return access.base != absent ? access.base : data_base;
  }
};

// Sets of bases are masks.
inline constexpr std::size_t most_bases = 64;
inline bool has(std::uint64_t bases, std::uint32_t base) {
  return base < most_bases && (bases >> base & 1) != 0;
}

std::string serialise(const Summary& summary);
std::optional<Summary> deserialise(std::string_view bytes);

}  // namespace lambdajit
