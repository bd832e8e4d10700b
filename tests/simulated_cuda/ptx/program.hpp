// PTX in decoded form: each instruction is a handler with operands that need no further look-up.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace simulated_cuda {

struct Thread;
struct Instruction;
struct Group;

enum class Kind : uint8_t { bits, unsigned_integer, signed_integer, ieee_float, brain_float, predicate };

struct Type {
  Kind kind = Kind::bits;
  uint8_t bits = 64;  // Of one lane.
  uint8_t lanes = 1;

  bool is_signed() const { return kind == Kind::signed_integer; }
  bool is_float() const { return kind == Kind::ieee_float || kind == Kind::brain_float; }
  uint32_t bytes() const { return bits * lanes / 8; }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }

  // A register may hold anything above the width last written, so every reader goes through this.
  uint64_t extend(uint64_t value) const {
    const int spare = 64 - bits;
    return is_signed() ? static_cast<int64_t>(value << spare) >> spare : value << spare >> spare;
  }
};

enum class Space : uint8_t { generic, global, constant, shared, local, parameter };
enum class Rounding : uint8_t { nearest, zero, down, up };

// Every frame begins with these register slots.
enum Slot : uint32_t { zero_slot, frame_slot, discard_slot, first_free_slot };

// Its value is register `slot` plus `offset`. That one form covers registers, constants, addresses,
// stack variables and, since only the low bit of a predicate counts, negated predicates.
struct Operand {
  uint32_t slot = zero_slot;
  uint64_t offset = 0;
};

struct Slice {
  uint32_t offset = 0;
  uint32_t size = 0;
};

using Handler = void (*)(Thread&, const Instruction&);
// Gives a thread its result once everyone it waited for has arrived.
using Completion = void (*)(Thread&, const Instruction&, const Group&);

struct Instruction {
  Handler run = nullptr;
  Operand guard{zero_slot, 1};
  Type type;
  Type source_type;
  Space space = Space::generic;
  Rounding rounding = Rounding::nearest;
  bool flush = false;
  bool saturate = false;
  bool relu = false;
  bool may_poll = false;
  bool orders = false;       // It acquires or releases.
  uint8_t count = 1;         // Vector elements.
  uint8_t mode = 0;          // The operation, where a handler serves several.
  uint8_t variant = 0;       // A second choice of that sort.
  uint8_t used_bytes = 255;  // Of a load, after the pragma `used_bytes_mask`. The rest need not exist.
  std::array<Operand, 9> operands;
  Completion complete = nullptr;
  std::vector<int> jumps;  // Relative to this instruction.
  std::vector<Slice> arguments;
  std::vector<Slice> results;
  std::string_view text;
};

// Each shared variable has a stride of addresses to itself, so an overrun cannot reach a neighbour.
// Stride 0 is left empty and stride 1 is the dynamic shared memory.
inline constexpr uint32_t shared_stride = 1 << 18;
inline constexpr uint32_t dynamic_shared_index = 1;
// Parameters of calls live on the thread's stack. Those of the kernel follow it in the same window.
inline constexpr uint32_t stack_limit = 512 << 10;
inline constexpr uint32_t kernel_parameter_base = 1 << 24;
// The address of a function is this plus its index in the module.
inline constexpr uint64_t function_base = 1 << 28;
inline constexpr uint32_t max_block_threads = 1024;
inline constexpr uint32_t max_shared_bytes = 48 << 10;

using Extent = std::array<uint32_t, 3>;
inline constexpr Extent max_block{1024, 1024, 64};
inline constexpr Extent max_grid{0x7FFFFFFF, 65535, 65535};

inline uint64_t volume(const Extent& extent) { return uint64_t{extent[0]} * extent[1] * extent[2]; }

struct Module;

struct Function {
  const Module* module = nullptr;
  std::string_view name;
  bool is_kernel = false;
  std::vector<Instruction> code;  // Empty until defined.
  std::vector<Slice> parameters;
  std::vector<Slice> results;
  uint32_t slots = first_free_slot;
  uint32_t frame_bytes = 0;
  uint32_t frame_alignment = 16;
  std::vector<uint32_t> functions_used;
  std::vector<uint32_t> shared_used;

  // For kernels only.
  uint32_t parameter_bytes = 0;
  uint32_t max_threads = max_block_threads;
  Extent required_block{};
  std::vector<Slice> shared_layout;  // By variable index: its place in a block's storage.
  uint32_t shared_bytes = 0;
};

struct Module {
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  std::vector<std::string> sources;  // Names and instruction texts point into these.
  std::vector<std::unique_ptr<Function>> functions;
  std::vector<uint64_t> variables;
  std::vector<uint32_t> shared_sizes{0, 0};
  int target = 0;
};

struct Platform {
  int driver_version;
  int capability;
  int device;
};

enum class Externals { must_resolve, may_dangle };

// Decodes and links PTX sources, or throws an Error that says what is wrong and on which line.
std::unique_ptr<Module> load_module(std::vector<std::string> sources, const Platform& platform,
                                    Externals externals);

}  // namespace simulated_cuda
