// Loads, stores, atomics and fences. Memory is sequentially consistent, so orderings and scopes are
// checked for form only; what they do here is give other threads a chance to run.
#include <cstdio>
#include <cstring>

#include "ptx/floats.hpp"
#include "ptx/statement.hpp"
#include "ptx/thread.hpp"

namespace simulated_cuda {
namespace {

enum class Access { read, write, atomic };

constexpr std::string_view scopes = "cta gpu sys cluster";

[[noreturn]] void fault(Result code, const char* problem, uint64_t address, uint32_t size) {
  char text[160];
  std::snprintf(text, sizeof text, "%s: %u bytes at 0x%llx", problem, size,
                static_cast<unsigned long long>(address));
  throw Error{code, text};
}

// Generic addresses fall into a window or else are global.
Space resolve(const Grid& grid, Space space, uint64_t& address) {
  if (space != Space::generic) return space;
  if (address - grid.shared_window >= 2 * AddressSpace::window_size) return Space::global;
  const bool local = address >= grid.local_window;
  address -= local ? grid.local_window : grid.shared_window;
  return local ? Space::local : Space::shared;
}

unsigned char* locate_global(Grid& grid, uint64_t address, uint32_t size, Access access) {
  const Allocation* found = nullptr;
  for (const Allocation& allocation : grid.recent) {
    if (!allocation.holds(address, size)) continue;
    found = &allocation;
    break;
  }
  if (found == nullptr) {
    found = address_space().find(address);
    if (found == nullptr || !found->holds(address, size)) {
      fault(illegal_address, "access outside every allocation", address, size);
    }
    if (!found->is_on_host() && found->device != grid.launch.device) {
      fault(illegal_address, "access to the memory of another device", address, size);
    }
    grid.recent[grid.next_recent++ % grid.recent.size()] = *found;
  }
  if (access != Access::read && found->use == Use::constant) {
    fault(illegal_address, "write to constant memory", address, size);
  }
  return found->at(address);
}

unsigned char* locate_shared(const Thread& thread, uint32_t address, uint32_t size) {
  const Launch& launch = thread.grid->launch;
  const auto& layout = launch.kernel->shared_layout;
  const uint32_t index = address / shared_stride;
  const uint32_t offset = address % shared_stride;
  Slice variable = index < layout.size() ? layout[index] : Slice{};
  if (index == dynamic_shared_index) variable = {launch.kernel->shared_bytes, launch.dynamic_shared_bytes};
  if (offset + size > variable.size) fault(illegal_address, "access outside shared memory", address, size);
  return &thread.block->shared[variable.offset + offset];
}

unsigned char* locate_private(Thread& thread, uint64_t address, uint32_t size, Access access) {
  if (access == Access::atomic) fault(invalid_address_space, "atomic on local memory", address, size);
  if (address + size <= thread.stack_top) return &thread.storage.stack[address];
  auto& parameters = thread.grid->launch.parameters;
  if (address < kernel_parameter_base || address + size > kernel_parameter_base + parameters.size()) {
    fault(illegal_address, "access outside local memory", address, size);
  }
  if (access != Access::read) fault(illegal_address, "write to a kernel parameter", address, size);
  return &parameters[address - kernel_parameter_base];
}

// Checks the access at operand `index` and returns where its bytes are.
unsigned char* locate(Thread& thread, const Instruction& instruction, int index, Access access) {
  uint64_t address = thread.read(instruction.operands[index]);
  uint32_t size = instruction.type.bytes() * instruction.count;
  const Space space = resolve(*thread.grid, instruction.space, address);
  if ((address & (size - 1)) != 0) fault(misaligned_address, "misaligned access", address, size);
  if (access == Access::read) size = std::min<uint32_t>(size, instruction.used_bytes);
  if (space == Space::local || space == Space::parameter) {
    return locate_private(thread, static_cast<uint32_t>(address), size, access);
  }
  if (auto& meter = thread.grid->meter) {
    const bool signals = space != Space::shared && (instruction.may_poll || access == Access::atomic);
    signals ? meter->signal(size) : meter->access(thread, space, address, size, access != Access::read);
  }
  if (access == Access::write) thread.grid->polls_without_progress = 0;
  return space == Space::shared ? locate_shared(thread, address, size)
                                : locate_global(*thread.grid, address, size, access);
}

// Not every time: then all contenders of a compare-and-swap loop would fail in every round but one.
void sometimes_give_way(Thread& thread, const Instruction& instruction) {
  if (instruction.orders && thread.grid->meter) thread.grid->meter->fence();
  ++thread.grid->polls_without_progress;
  if (thread.grid->one_in(4)) thread.end_turn(Thread::State::ready);
}

template <typename Word>
void load(Thread& thread, const Instruction& instruction) {
  const unsigned char* bytes = locate(thread, instruction, instruction.count, Access::read);
  for (int element = 0; element < instruction.count; ++element) {
    Word word = ~Word{};
    const int at = element * sizeof word;
    std::memcpy(&word, bytes + at, std::clamp<int>(instruction.used_bytes - at, 0, sizeof word));
    thread.write(instruction.operands[element], instruction.type.extend(word));
  }
  if (instruction.may_poll) sometimes_give_way(thread, instruction);
}

template <typename Word>
void store(Thread& thread, const Instruction& instruction) {
  unsigned char* bytes = locate(thread, instruction, 0, Access::write);
  for (int element = 0; element < instruction.count; ++element) {
    const Word word = thread.read(instruction.operands[1 + element]);
    std::memcpy(bytes + element * sizeof word, &word, sizeof word);
  }
  if (instruction.may_poll) sometimes_give_way(thread, instruction);
}

// A 128-bit value is handled as two 64-bit elements.
void set_elements(Instruction& instruction, Type type, int count) {
  instruction.type = type.bits == 128 ? Type{} : type;
  instruction.count = type.bits == 128 ? 2 * count : count;
}

Handler decode_transfer(Statement& statement) {
  Instruction& instruction = statement.instruction;
  const bool loads = statement.opcode != "st";
  instruction.space = statement.take_space();
  if (!loads && instruction.space == Space::constant) statement.fail("constant memory is written by");
  if (const int order = statement.choose(loads ? "relaxed acquire" : "relaxed release"); order >= 0) {
    instruction.orders = order > 0;
    statement.require_target(70);
    statement.take("mmio");
    statement.choose_required(scopes);
    instruction.may_poll = true;
  } else {
    instruction.may_poll = statement.choose("weak volatile") == 1;
  }
  if (instruction.may_poll && instruction.space >= Space::local) statement.fail("no ordering applies to");
  if (loads && instruction.space == Space::global) statement.take("nc");
  statement.choose(loads ? "ca cg cs lu cv" : "wb cg cs wt");
  statement.choose("L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate");
  if (loads) statement.choose("L2::64B L2::128B L2::256B");

  const int count = 1 << (1 + statement.choose("v2 v4 v8"));
  const Type type = statement.take_type("b32 b64 u32 u64 s32 s64 f32 f64 b16 u16 s16 b8 u8 s8 b128");
  if (count * type.bytes() > 16 || count == 8) {
    statement.require_target(100);
    if (count * type.bytes() != 32 || instruction.space > Space::global)
      statement.fail("unsupported vector in");
  }
  set_elements(instruction, type, count);
  if (loads) statement.destinations(count, type);
  statement.address();
  if (!loads) statement.sources(count, type);
  constexpr Handler by_size[2][4] = {{store<uint8_t>, store<uint16_t>, store<uint32_t>, store<uint64_t>},
                                     {load<uint8_t>, load<uint16_t>, load<uint32_t>, load<uint64_t>}};
  return by_size[loads][std::countr_zero(instruction.type.bytes())];
}

enum Atomic : uint8_t {
  add,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  increment,
  decrement,
  exchange,
  compare_swap
};

uint64_t float_sum(uint64_t a, uint64_t b, Type type, bool in_global) {
  if (type.bits == 64) return bits_of(to_double(a, type) + to_double(b, type));
  if (type.bits == 32) {
    // The adder for global memory flushes subnormals, unlike that for shared memory.
    const auto flush = [&](uint64_t bits) { return in_global ? flush_subnormal(bits, type) : bits; };
    return flush(bits_of(to_single(flush(a)) + to_single(flush(b))));
  }
  const auto lane = [&](int shift) {
    const double sum = to_double(a >> shift, type) + to_double(b >> shift, type);
    return round_to_16_bits(sum, type, Rounding::nearest) << shift;
  };
  return lane(0) | lane(16);
}

uint64_t updated(const Instruction& instruction, uint64_t old_bits, uint64_t operand, bool in_global) {
  const Type type = instruction.type;
  if (type.is_float()) return float_sum(old_bits, operand, type, in_global);
  const uint64_t old = type.extend(old_bits);
  const uint64_t value = type.extend(operand);
  const bool old_is_less =
      type.is_signed() ? static_cast<int64_t>(old) < static_cast<int64_t>(value) : old < value;
  switch (instruction.mode) {
    case add: return old + value;
    case min: return old_is_less ? old : value;
    case max: return old_is_less ? value : old;
    case bit_and: return old & value;
    case bit_or: return old | value;
    case bit_xor: return old ^ value;
    case increment: return old >= value ? 0 : old + 1;
    case decrement: return old == 0 || old > value ? value : old - 1;
    default: return value;
  }
}

// The operands are `count` results, the address, `count` values and, to swap, `count` more.
void atomic(Thread& thread, const Instruction& instruction) {
  const int count = instruction.count;
  const uint32_t size = instruction.type.bytes();
  unsigned char* bytes = locate(thread, instruction, count, Access::atomic);
  uint64_t address = thread.read(instruction.operands[count]);
  const bool in_global = resolve(*thread.grid, instruction.space, address) == Space::global;
  const Operand* values = &instruction.operands[count + 1];

  std::array<uint64_t, 4> old{};
  bool matches = true;
  for (int element = 0; element < count; ++element) {
    std::memcpy(&old[element], bytes + element * size, size);
    matches &= old[element] == instruction.type.extend(thread.read(values[element]));
  }
  if (instruction.mode == compare_swap) values += count;
  for (int element = 0; element < count && (matches || instruction.mode != compare_swap); ++element) {
    const uint64_t value = updated(instruction, old[element], thread.read(values[element]), in_global);
    if (std::memcmp(&value, &old[element], size) != 0) thread.grid->polls_without_progress = 0;
    std::memcpy(bytes + element * size, &value, size);
  }
  for (int element = 0; element < count; ++element) thread.write(instruction.operands[element], old[element]);
  sometimes_give_way(thread, instruction);
}

Handler decode_atomic(Statement& statement) {
  Instruction& instruction = statement.instruction;
  const bool returns = statement.opcode == "atom";
  instruction.space = statement.take_space();
  if (instruction.space == Space::constant || instruction.space >= Space::local) {
    statement.fail("wrong state space in");
  }
  const int order = statement.choose(returns ? "relaxed acquire release acq_rel" : "relaxed release");
  if (order >= 0) statement.require_target(70);
  instruction.orders = order > 0;
  statement.choose(scopes);
  instruction.mode = statement.choose_required(returns ? "add min max and or xor inc dec exch cas"
                                                       : "add min max and or xor inc dec");
  constexpr std::string_view ordered = "u32 s32 u64 s64";
  constexpr std::string_view bits = "b32 b64";
  constexpr std::string_view types_by_mode[] = {"u32 s32 u64 f32 f64 f16 f16x2 bf16 bf16x2",
                                                ordered,
                                                ordered,
                                                bits,
                                                bits,
                                                bits,
                                                "u32",
                                                "u32",
                                                "b32 b64 b128",
                                                "b16 b32 b64 b128"};
  const Type type = statement.take_type(types_by_mode[instruction.mode]);
  if (type.is_float() && type.bits == 16) statement.choose_required("noftz");
  const int count = type.is_float() && type.bits <= 32 ? 1 << (1 + statement.choose("v2 v4")) : 1;
  if (type.bits == 128 || count > 1) statement.require_target(90);
  set_elements(instruction, type, count);

  if (returns) statement.destinations(count, type);
  for (int element = 0; !returns && element < count; ++element) statement.append({discard_slot});
  statement.address();
  statement.sources(count, type);
  if (instruction.mode == compare_swap) statement.source(type);
  return atomic;
}

void test_space(Thread& thread, const Instruction& instruction) {
  uint64_t address = thread.read(instruction.operands[1]);
  thread.write(instruction.operands[0], resolve(*thread.grid, Space::generic, address) == instruction.space);
}

}  // namespace

Handler decode_memory(Statement& statement) {
  if (is_one_of(statement.opcode, "ld st ldu")) return decode_transfer(statement);
  if (is_one_of(statement.opcode, "atom red")) return decode_atomic(statement);
  if (is_one_of(statement.opcode, "membar fence")) statement.instruction.orders = true;
  if (statement.opcode == "membar") {
    statement.choose_required("cta gl sys");
    return sometimes_give_way;
  }
  if (statement.opcode == "fence") {
    statement.require_target(70);
    statement.choose("sc acq_rel acquire release");
    statement.choose_required(scopes);
    return sometimes_give_way;
  }
  if (statement.opcode == "prefetch") {  // Only a hint, so no address is a fault.
    statement.take_space();
    statement.choose_required("L1 L2");
    statement.address();
    return [](Thread&, const Instruction&) {};
  }
  if (statement.opcode != "isspacep") return nullptr;
  constexpr Space spaces[] = {Space::global, Space::shared, Space::local};
  statement.instruction.space = spaces[statement.choose_required("global shared local")];
  statement.destination();
  statement.source();
  return test_space;
}

}  // namespace simulated_cuda
