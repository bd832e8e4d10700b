// Instructions that take integers and floats alike: moves, selection, comparison and conversion.
#include "ptx/floats.hpp"
#include "ptx/statement.hpp"
#include "ptx/thread.hpp"

namespace simulated_cuda {
namespace {

using Wide = unsigned __int128;

static_assert(std::numeric_limits<long double>::digits >= 64, "conversions hold 64-bit integers in it");

constexpr std::string_view scalars = "b32 b64 u32 u64 s32 s64 f32 f64 b16 u16 s16";

void copy(Thread& thread, const Instruction& instruction) {
  thread.write(instruction.operands[0], thread.read(instruction.operands[1]));
}

// Joins the sources into one value and cuts it up again; `count` and `variant` are the numbers of
// destinations and sources, and the two types give their widths.
void repack(Thread& thread, const Instruction& instruction) {
  Wide whole = 0;
  for (int part = 0; part < instruction.variant; ++part) {
    const uint64_t value = thread.read(instruction.operands[instruction.count + part]);
    whole |= Wide{value & instruction.source_type.mask()} << part * instruction.source_type.bits;
  }
  for (int part = 0; part < instruction.count; ++part) {
    thread.write(instruction.operands[part], whole >> part * instruction.type.bits);
  }
}

Handler decode_mov(Statement& statement) {
  Instruction& instruction = statement.instruction;
  const Type type = statement.take_type("b32 b64 u32 u64 s32 s64 f32 f64 b16 u16 s16 pred b128");
  const int destinations = statement.peek(0).terms.size();
  const int sources = statement.peek(1).terms.size();
  for (const int parts : {destinations, sources}) {
    const bool splits = (parts == 2 || parts == 4) && type.kind == Kind::bits && type.bits / parts >= 8;
    if (parts != 1 && !splits) statement.fail("wrong vector length in");
  }
  statement.destinations(destinations, destinations == 1 ? type : Type{});
  statement.sources(sources, sources == 1 ? type : Type{});
  const int least_parts = type.bits == 128 ? 2 : 1;
  instruction.count = std::max(destinations, least_parts);
  instruction.variant = std::max(sources, least_parts);
  instruction.type.bits = type.bits / instruction.count;
  instruction.source_type.bits = type.bits / instruction.variant;
  return instruction.count == 1 && instruction.variant == 1 ? copy : repack;
}

void select(Thread& thread, const Instruction& instruction) {
  const bool first = (thread.read(instruction.operands[3]) & 1) != 0;
  thread.write(instruction.operands[0], thread.read(instruction.operands[first ? 1 : 2]));
}

Handler decode_selp(Statement& statement) {
  const Type type = statement.take_type(scalars);
  statement.destination();
  statement.source(type);
  statement.source(type);
  statement.source();
  return select;
}

// A comparison is the set of relations for which it holds.
enum Relation : uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

template <typename Number>
Relation relate(Number a, Number b) {
  return a == b ? equal : a < b ? less : a > b ? greater : unordered;
}

double float_input(uint64_t bits, Type type, bool flush) {
  return to_double(flush ? flush_subnormal(bits, type) : bits, type);
}

bool holds(const Thread& thread, const Instruction& instruction, int shift) {
  const Type type = instruction.source_type;
  const uint64_t a = type.extend(thread.read(instruction.operands[2]) >> shift);
  const uint64_t b = type.extend(thread.read(instruction.operands[3]) >> shift);
  const Relation relation = type.is_float()    ? relate(float_input(a, type, instruction.flush),
                                                        float_input(b, type, instruction.flush))
                            : type.is_signed() ? relate<int64_t>(a, b)
                                               : relate(a, b);
  return (instruction.mode & relation) != 0;
}

bool combine(const Thread& thread, const Instruction& instruction, bool value) {
  if (instruction.variant == 0) return value;
  const bool other = (thread.read(instruction.operands[4]) & 1) != 0;
  const bool by_variant[] = {value && other, value || other, value != other};
  return by_variant[instruction.variant - 1];
}

void set_predicates(Thread& thread, const Instruction& instruction) {
  const bool first = holds(thread, instruction, 0);
  const bool second = instruction.source_type.lanes == 2 ? holds(thread, instruction, 16) : !first;
  const bool results[] = {combine(thread, instruction, first), combine(thread, instruction, second)};
  thread.write(instruction.operands[0], results[0]);
  thread.write(instruction.operands[1], results[1]);
}

void set_value(Thread& thread, const Instruction& instruction) {
  const uint64_t truth = instruction.type.is_float() ? one_bits(instruction.type) : ~uint64_t{0};
  thread.write(instruction.operands[0],
               combine(thread, instruction, holds(thread, instruction, 0)) ? truth : 0);
}

Handler decode_comparison(Statement& statement) {
  Instruction& instruction = statement.instruction;
  const bool to_value = statement.opcode == "set";
  if (to_value) instruction.type = statement.take_type("u32 s32 f32");
  const Type type = instruction.source_type = statement.take_type(
      to_value ? scalars : "b32 b64 u32 u64 s32 s64 f32 f64 b16 u16 s16 f16 f16x2 bf16 bf16x2");
  // Each list is in the order of the Relation sets 1, 2, 3 and so on; "." marks a set with no name.
  int position = type.kind == Kind::unsigned_integer ? statement.choose("lo . ls hi . hs") : -1;
  if (position < 0) {
    position = statement.choose_required(type.is_float() ? "lt eq le gt ne ge num nan ltu equ leu gtu neu geu"
                                         : type.kind == Kind::bits ? ". eq . . ne"
                                                                   : "lt eq le gt ne ge");
  }
  instruction.mode = position + 1;
  instruction.variant = statement.choose("and or xor") + 1;
  instruction.flush = type.is_float() && type.bits != 64 && statement.take("ftz");
  statement.destination_pair();
  statement.source(type);
  statement.source(type);
  if (instruction.variant != 0) statement.source();
  return to_value ? set_value : set_predicates;
}

void resize_integer(Thread& thread, const Instruction& instruction) {
  const uint64_t value = instruction.source_type.extend(thread.read(instruction.operands[1]));
  thread.write(instruction.operands[0], instruction.type.extend(value));
}

// The source as an exact number, rounded to a whole one if `mode` asks for that.
long double exact_source(const Instruction& instruction, uint64_t raw) {
  const Type from = instruction.source_type;
  const uint64_t bits = from.extend(raw);
  if (from.is_signed()) return static_cast<int64_t>(bits);
  if (!from.is_float()) return bits;
  const double value = float_input(bits, from, instruction.flush && from.bits == 32);
  return instruction.mode != 0 ? round_to_integer(value, instruction.rounding) : value;
}

void clamp_to_integer(Thread& thread, const Instruction& instruction) {
  const Type to = instruction.type;
  const long double value = exact_source(instruction, thread.read(instruction.operands[1]));
  const uint64_t largest = to.is_signed() ? to.mask() >> 1 : to.mask();
  const int64_t smallest = to.is_signed() ? ~largest : 0;
  uint64_t result = 0;
  if (std::isnan(value)) {
    if (to.bits == 64 || instruction.source_type.bits == 64) result = sign_bit(to);
  } else if (value < 0) {
    result = value <= smallest ? smallest : static_cast<int64_t>(value);
  } else {
    result = value >= largest ? largest : static_cast<uint64_t>(value);
  }
  thread.write(instruction.operands[0], to.extend(result));
}

uint64_t rounded_float(const Instruction& instruction, long double value) {
  if (instruction.type.bits == 16) {
    const double odd = rounded_to_odd([&] { return static_cast<double>(value); });
    return round_to_16_bits(odd, instruction.type, instruction.rounding);
  }
  const RoundingScope scope(instruction.rounding);
  return instruction.type.bits == 32 ? bits_of(static_cast<float>(value))
                                     : bits_of(static_cast<double>(value));
}

void convert_to_float(Thread& thread, const Instruction& instruction) {
  uint64_t result = 0;
  for (int lane = 1; lane <= instruction.type.lanes; ++lane) {  // The first source is the upper lane.
    const long double value = exact_source(instruction, thread.read(instruction.operands[lane]));
    const bool flush = instruction.flush && instruction.type.bits == 32;
    result = result << 16 | finish_float(rounded_float(instruction, value), instruction, flush);
  }
  thread.write(instruction.operands[0], result);
}

Handler decode_cvt(Statement& statement) {
  Instruction& instruction = statement.instruction;
  const Type to = instruction.type =
      statement.take_type("u32 u64 s32 s64 f32 f64 u16 s16 u8 s8 f16 bf16 f16x2 bf16x2");
  const Type from = instruction.source_type =
      statement.take_type("u32 u64 s32 s64 f32 f64 u16 s16 u8 s8 f16 bf16");
  const bool same_format = to.kind == from.kind && to.bits == from.bits;
  int rounding = -1;
  if (from.is_float() && (!to.is_float() || same_format)) {
    constexpr std::string_view whole = "rni rzi rmi rpi";
    rounding = same_format ? statement.choose(whole) : statement.choose_required(whole);
    instruction.mode = rounding >= 0;
  } else if (to.is_float()) {
    constexpr std::string_view ieee = "rn rz rm rp";
    rounding =
        from.is_float() && to.bits >= from.bits ? statement.choose(ieee) : statement.choose_required(ieee);
  }
  if (rounding >= 0) instruction.rounding = static_cast<Rounding>(rounding);
  instruction.flush = (to.is_float() || from.is_float()) && statement.take("ftz");
  instruction.saturate = statement.take("sat");
  instruction.relu = to.is_float() && to.bits == 16 && statement.take("relu");
  statement.destination();
  for (int lane = 0; lane < to.lanes; ++lane) statement.source(from);
  if (to.is_float()) return convert_to_float;
  return from.is_float() || instruction.saturate ? clamp_to_integer : resize_integer;
}

Handler decode_cvta(Statement& statement) {
  const bool from_generic = statement.take("to");
  const Space space = statement.take_space();
  if (space == Space::generic) statement.fail("a state space is needed for");
  statement.take_type("u64");
  statement.destination();
  statement.source();
  statement.instruction.operands[1].offset += from_generic ? -window_of(space) : window_of(space);
  return copy;
}

}  // namespace

Handler decode_move(Statement& statement) {
  if (statement.opcode == "mov") return decode_mov(statement);
  if (statement.opcode == "selp") return decode_selp(statement);
  if (statement.opcode == "setp" || statement.opcode == "set") return decode_comparison(statement);
  if (statement.opcode == "cvt") return decode_cvt(statement);
  return statement.opcode == "cvta" ? decode_cvta(statement) : nullptr;
}

}  // namespace simulated_cuda
